// One gene's effect in every cell type.

/** A cell type's outcome in a few words. */
function outcome(contrast, table, gene) {
  const [call, values, name] = [table.call(gene), table.values(gene), measure(contrast)];
  if (!call) return `Not tested: ${table.reason(gene)}`;
  if (!values) return `${callNames(contrast)[call]} (numbers in results.tsv)`;
  if (Number.isNaN(values[name])) return callNames(contrast)[call];
  const short = { qvalue: "q-value", posterior: "probability", padj: "adjusted p" }[name];
  return `${callNames(contrast)[call]} (${short} ${COLUMNS[name].format(values[name])})`;
}

/** Plots each estimate, an effect and its error by their `columns`, with two errors each way. */
function forest(contrast, gene, { estimates, axis, reach = Infinity, ...text }) {
  const { tables } = contrast;
  const intervals = tables
    .flatMap((table, row) =>
      estimates.map(({ columns, colour, shape }, at) => {
        const [effect, error] = columns.map((name) => table.values(gene)?.[name]);
        const y = row + 0.34 * (at - (estimates.length - 1) / 2);
        return {
          y,
          effect,
          ends: [effect - 2 * error, effect + 2 * error],
          style: { colour, shape, size: 3.5 },
        };
      }),
    )
    .filter(({ ends }) => Number.isFinite(ends[0]));
  const values = [
    0,
    ...intervals.flatMap(({ ends }) => ends.map((end) => clamp(end, -reach, reach))),
  ];
  const plot = chart({
    width: 1120,
    height: tables.length * (tables.length > 15 ? 22 : 30),
    aside: 370,
    legend:
      estimates.length > 1
        ? estimates.map(({ label, colour, shape }) => ({ label, colour, shape }))
        : [],
    x: { title: withUnit(axis, contrast), values },
    y: { names: tables.map(({ name }) => name) },
  });
  plot.add(
    line(
      [
        [plot.x(0), plot.top],
        [plot.x(0), plot.bottom],
      ],
      SOFT,
      { "stroke-dasharray": "3 3" },
    ),
  );
  for (const { y, effect, ends, style } of intervals) {
    const title = `${digits(effect)} (${ends.map(digits).join(" to ")})`;
    plot.add(
      line(
        ends.map((end) => [plot.x(end), plot.y(y)]),
        style.colour,
        { "stroke-width": 1.6 },
      ),
      Math.abs(effect) <= reach && marker(plot.x(effect), plot.y(y), style, title),
    );
  }
  plot.add(
    tables.map((table, row) => [
      table.call(gene) &&
        marker(plot.right + 20, plot.y(row), { colour: CALL_COLOURS[table.call(gene)] }),
      label(plot.right + 30, plot.y(row), outcome(contrast, table, gene), {
        room: 338,
        fill: table.isCalled(gene) ? INK : SOFT,
      }),
    ]),
  );
  return figure(plot.root, { ...text, subject: `${geneName(gene)}, ${contrast.name}` });
}

const TWO_ERRORS = `span ± 2 standard errors: about a 95% confidence interval, though too short with
  few donors, and not corrected for the number of genes. `;

function meanForest(contrast, gene) {
  const isShrunk = contrast.has("log2FoldChangeShrunk");
  const isAlone = contrast.tested.length === 1;
  const own = {
    label: isAlone ? "As measured" : "This cell type alone",
    colour: isShrunk ? "#8a949c" : INK,
    columns: ["log2FoldChange", "lfcSE"],
  };
  const shared = {
    label: isAlone ? "Shrunk" : "After sharing across cell types",
    colour: INK,
    shape: 1,
    columns: ["log2FoldChangeShrunk", "lfcSEShrunk"],
  };
  return forest(contrast, gene, {
    estimates: isShrunk ? [own, shared] : [own],
    axis: "log₂ fold change",
    title: `The change in mean${isAlone ? "" : " in every cell type"}`,
    caption: [
      `${isShrunk ? "Grey lines" : "Lines"} ${TWO_ERRORS}`,
      isShrunk &&
        `Black lines span ± 2 posterior standard deviations, given the other
        ${isAlone ? "genes" : "cell types and genes"}; weak evidence is pulled toward 0.`,
      run.method === "scdetect" &&
        !isAlone &&
        "The probabilities draw on all cell types; the fold changes do not.",
    ],
  });
}

function spreadForest(contrast, gene) {
  return forest(contrast, gene, {
    estimates: [{ colour: INK, columns: ["log2DispersionRatio", "dispersionSE"] }],
    axis: "log₂ change in spread",
    // Where cells are few, an interval can be so long that it would hide the others.
    reach: contrast.groups.number === null ? 8 : Infinity,
    title: "The change in spread",
    caption: `Each cell type alone, where it has enough counts to tell. Lines ${TWO_ERRORS}
      Doublets, or a shift among subtypes, also change the spread.`,
  });
}

/** For an overall test, which has no effect to plot. */
function outcomes(contrast, gene) {
  const row = (table) => [
    html("th", { scope: "row" }, table.name),
    html("td", { class: "text" }, outcome(contrast, table, gene)),
  ];
  return grid(
    [html("th", {}, "Cell type"), html("th", { class: "text" }, "Finding")],
    contrast.tables.map(row),
  );
}

function effects(contrast, gene) {
  if (!contrast.has("log2FoldChange")) return outcomes(contrast, gene);
  const hasSpread = contrast.tested.some((table) => isInSpread(table.call(gene)));
  return [meanForest(contrast, gene), hasSpread && spreadForest(contrast, gene)];
}
