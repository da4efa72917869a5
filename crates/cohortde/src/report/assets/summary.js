// The first screen: what was compared and found, and what was left out.

function calledGenes(contrast) {
  const genes = new Set();
  for (const table of contrast.tested.filter(({ tally }) => tally.significant > 0)) {
    for (let gene = 0; gene < run.genes.length; gene++) if (table.isCalled(gene)) genes.add(gene);
  }
  return genes.size;
}

function answer(contrast) {
  if (contrast.tested.length === 0) return "No cell type could test this comparison.";
  const [genes, types] = [calledGenes(contrast), contrast.tested.length];
  const subject = html("strong", {}, genes ? counted(genes, "gene") : "No gene");
  const place =
    types === 1
      ? `in ${contrast.tested[0].name}`
      : `in ${genes ? "at least one" : "any"} of ${types} cell types`;
  const where = cellTypes.length > 1 ? ` ${place}` : "";
  return [
    subject,
    ` ${genes > 1 ? "show" : "shows"} ${wording(contrast).finding}${where}, ${threshold(contrast)}.`,
  ];
}

/** Who was compared, and how. */
function setting(contrast) {
  const { names, of } = contrast.groups;
  const samples = range(of.length).filter((sample) => of[sample] !== null);
  const sizes = names.map(
    (name, group) => `${whole(of.filter((own) => own === group).length)} ${name}`,
  );
  const split = names.length > 1 && names.length <= 6 ? ` (${sizes.reverse().join("; ")})` : "";
  const donors =
    run.donors && counted(new Set(samples.map((sample) => run.donors.of[sample])).size, "donor");
  const cells =
    hasCells &&
    counted(sum(cellTypes.map((cellType) => comparedCells(cellType, contrast))), "cell");
  const others = run.variables
    .filter((_, at) => !contrast.variables.includes(at))
    .map(({ name }) => name);
  const rest = of.length - samples.length;
  return [
    `Based on ${cells ? `${cells} in ` : "the summed counts of "}${counted(samples.length, "sample")}${split}`,
    {
      independent: ", each counted as one independent donor. ",
      within_donors: ` from ${donors}, compared within each donor. `,
      between_donors: ` from ${donors}; the donors are the independent units. `,
    }[contrast.pairing],
    rest > 0 && `The model also draws on ${counted(rest, "other sample")}. `,
    others.length ? `Adjusted for ${series(others)}. ` : "Not adjusted for any covariate. ",
    `Method: ${run.method}.`,
  ];
}

const comparedCells = (cellType, { groups }) =>
  sum(cellType.cells.filter((_, at) => groups.of[cellType.samples[at]] !== null));

function tallies(contrast) {
  const names = callNames(contrast);
  const kinds = contrast.overall
    ? []
    : ["up", "down", ...(testsSpread(contrast) ? ["dispersion"] : [])];
  const longest = Math.max(1, most(contrast.tables.map(({ tally }) => tally.significant)));
  const row = (table) => {
    const { tally, name } = table;
    const cellType = cellTypes[table.cellType];
    const samples = cellType.samples.filter((sample) => contrast.groups.of[sample] !== null).length;
    const cell = (count) => html("td", {}, whole(count));
    const sizes = [cell(samples), hasCells && cell(comparedCells(cellType, contrast))];
    if (tally.tested === 0) {
      const reasons = table.untested.map(({ reason }) => reason).join("; ");
      const why = html(
        "td",
        { colspan: kinds.length + 3, class: "text note" },
        `Not tested: ${reasons}`,
      );
      return [html("th", { scope: "row" }, name), sizes, why];
    }
    const parts = kinds.length
      ? kinds.map((kind) => [tally[kind], kind])
      : [[tally.significant, "differs"]];
    const part = ([count, kind]) =>
      html("span", { style: `width:${(100 * count) / longest}%;background:${CALL_COLOURS[kind]}` });
    const open = () => (showCellType(contrast, table), goTo("genes"));
    return [
      html("th", { scope: "row" }, link(name, open)),
      sizes,
      cell(tally.tested),
      html("td", {}, html("strong", {}, whole(tally.significant))),
      kinds.map((kind) => cell(tally[kind])),
      html("td", {}, html("div", { class: "bar" }, parts.map(part))),
    ];
  };
  const plain = ["Cell type", "Samples", hasCells && "Cells", "Genes tested", "Significant"].filter(
    Boolean,
  );
  const heads = [...plain, ...kinds.map((kind) => [dot(CALL_COLOURS[kind]), names[kind]])];
  // In a long list, the cell types with the most to show come first.
  const order = (a, b) =>
    contrast.tables.length > 12 ? b.tally.significant - a.tally.significant : 0;
  return grid(
    [
      heads.map((head) => html("th", {}, head)),
      html("th", { "aria-label": "Significant genes, as a bar" }),
    ],
    [...contrast.tables].sort(order).map(row),
    { id: "tallies" },
  );
}

function leftOut(contrast) {
  const items = run.log.left_out.map(({ unit, count, reason, names }) => {
    const text = `${counted(count, unit.replace("_", " "))}: ${reason}`;
    if (names.length <= 12) return names.length ? `${text} (${names.join(", ")}).` : `${text}.`;
    return [`${text}. `, folded("Which?", () => html("p", {}, names.join(", ")))];
  });
  const untested = new Map();
  for (const { reason, genes } of contrast.tested.flatMap((table) => table.untested)) {
    untested.set(reason, [...(untested.get(reason) ?? []), genes]);
  }
  const genes = Array.from(untested, ([reason, counts]) => {
    const low = counts.length < contrast.tested.length ? 0 : least(counts);
    const from = low === most(counts) ? "" : low ? `${whole(low)} to ` : "Up to ";
    return `${from}${counted(most(counts), "gene")}${contrast.tested.length > 1 ? " per cell type" : ""}: ${reason}.`;
  });
  const all = [...genes, ...items];
  return [
    html("h3", {}, "Left out"),
    all.length ? shortList(all, 8) : note("Nothing was left out."),
  ];
}

function showSummary(contrast) {
  const found = contrast.tested.some(({ tally }) => tally.significant > 0);
  redraw(
    "summary",
    html("h1", {}, contrast.name),
    html("p", { class: "lede" }, answer(contrast)),
    html("p", {}, setting(contrast)),
    contrasts.length > 1 &&
      note(
        `This is one of ${contrasts.length} comparisons. The menu at the top of the page has the others.`,
      ),
    tallies(contrast),
    testsSpread(contrast) &&
      note(`“Spread only” genes changed in how much cells differ from one another (their dispersion), with no
        clear change in mean. Doublets, or a shift among subtypes of a cell type, also change the spread.`),
    run.method === "ideas" &&
      !contrast.overall &&
      note(`This method tests the whole distribution. The direction is that of the mean, which need not be
        what changed.`),
    run.method === "scdetect" &&
      !contrast.overall &&
      note(`This method treats the cell types as independent evidence, although they come from the same donors,
        so more of its calls may be false than their probabilities suggest.`),
    contrast.tested.length > 0 &&
      note(
        found
          ? cellTypes.length > 1 &&
              "More cells and samples give more power, so the counts do not rank cell types by how much they changed."
          : "Finding no gene is no proof that nothing changes: small changes need more donors. See also the notes under “Can I trust it?”.",
      ),
    leftOut(contrast),
  );
}
