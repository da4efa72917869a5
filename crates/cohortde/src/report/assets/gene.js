// One gene: what was found, its samples, and its effect in every cell type.

function verdict(contrast, table, gene) {
  const [call, values] = [table.call(gene), table.values(gene)];
  if (!call) return `Not tested in ${table.name}: ${table.reason(gene)}.`;
  const lead = html("strong", {}, `${call === "none" ? "Not significant" : "Significant"} in ${table.name}.`);
  if (!values) return [lead, " Its numbers are in results.tsv; this file is too small to hold them all."];
  if (call === "none" || call === "differs") return lead;

  const fold = (log) => `${digits(2 ** Math.abs(log))}-fold ${log > 0 ? "higher" : "lower"}`;
  const effect = values.log2FoldChangeShrunk ?? values.log2FoldChange;
  const [baseline, other] = contrast.groups.names;
  const way = (log) => (log > 0 ? "rises" : "falls");
  const number = run.variables[contrast.groups.number]?.name;
  const mean = {
    levels: `The mean is an estimated ${fold(effect)} in ${other} than in ${baseline}.`,
    number: `The mean ${way(effect)} by an estimated ${percent(Math.abs(2 ** effect - 1))} per unit of ${number}.`,
    interaction: `The interaction's effect on the mean is ${effect > 0 ? "positive" : "negative"}.`,
  }[kindOf(contrast)];
  const ratio = values.log2DispersionRatio;
  const spread = (Number.isFinite(ratio) && {
    levels: `Cells differ ${ratio > 0 ? "more" : "less"} from one another in ${other}.`,
    number: `The spread among cells ${way(ratio)} with ${number}.`,
  }[kindOf(contrast)]) || "The spread among cells changes.";
  if (call === "dispersion") return [lead, ` ${spread} There is no clear change in the mean.`];
  return [lead, ` ${run.method === "ideas" ? "The distributions differ. " : ""}${mean} ${call.endsWith("both") ? spread : ""}`];
}

function facts(contrast, values) {
  const fact = (name) => html("div", { title: `${name} in results.tsv` },
    html("dt", {}, COLUMNS[name].label), html("dd", { "data-column": name }, COLUMNS[name].format(values[name])));
  return html("dl", {}, shownColumns(contrast).filter((name) => name in values).map(fact));
}

/** A cell type's outcome in a few words. */
function outcome(contrast, table, gene) {
  const [call, values, name] = [table.call(gene), table.values(gene), measure(contrast)];
  if (!call) return `Not tested: ${table.reason(gene)}`;
  if (!values) return `${callNames(contrast)[call]} (numbers in results.tsv)`;
  const short = { qvalue: "q-value", posterior: "probability", padj: "adjusted p" }[name];
  return `${callNames(contrast)[call]} (${short} ${COLUMNS[name].format(values[name])})`;
}

function forest(contrast, gene) {
  const { tables } = contrast;
  const isShared = contrast.has("log2FoldChangeShrunk");
  const isAlone = contrast.tested.length === 1;
  const estimates = [
    { label: isAlone ? "As measured" : "This cell type alone", colour: isShared ? "#8a949c" : INK, columns: ["log2FoldChange", "lfcSE"] },
    { label: isAlone ? "Shrunk" : "After sharing across cell types", colour: INK, shape: 1, columns: ["log2FoldChangeShrunk", "lfcSEShrunk"] },
  ].slice(0, 1 + isShared);
  const intervals = tables.flatMap((table, row) => estimates.map(({ columns, colour, shape }, at) => {
    const [effect, error] = columns.map((name) => table.values(gene)?.[name]);
    const y = row + (isShared ? 0.34 * at - 0.17 : 0);
    return { y, effect, ends: [effect - 2 * error, effect + 2 * error], style: { colour, shape, size: 3.5 } };
  })).filter(({ ends }) => Number.isFinite(ends[0]));

  const plot = chart({
    width: 1120,
    height: tables.length * (tables.length > 15 ? 22 : 30),
    aside: 370,
    legend: isShared ? estimates.map(({ label, colour, shape }) => ({ label, colour, shape })) : [],
    x: { title: `log₂ fold change (${wording(contrast).unit})`, values: [0, ...intervals.flatMap(({ ends }) => ends)] },
    y: { names: tables.map(({ name }) => name) },
  });
  plot.add(line([[plot.x(0), plot.top], [plot.x(0), plot.bottom]], SOFT, { "stroke-dasharray": "3 3" }));
  for (const { y, effect, ends, style } of intervals) {
    const title = `${digits(effect)} (${ends.map(digits).join(" to ")})`;
    plot.add(line(ends.map((end) => [plot.x(end), plot.y(y)]), style.colour, { "stroke-width": 1.6 }), marker(plot.x(effect), plot.y(y), style, title));
  }
  plot.add(tables.map((table, row) => [
    table.call(gene) && marker(plot.right + 20, plot.y(row), { colour: CALL_COLOURS[table.call(gene)] }),
    label(plot.right + 30, plot.y(row), outcome(contrast, table, gene), { room: 338, fill: table.isCalled(gene) ? INK : SOFT }),
  ]));
  return figure(plot.root, {
    title: isAlone ? "The change in mean" : "The change in mean in every cell type",
    subject: `${geneName(gene)}, ${contrast.name}`,
    caption: [
      `${isShared ? "Grey lines" : "Lines"} span ± 2 standard errors: about a 95% confidence interval, though too short with
        few donors, and not corrected for the number of genes. `,
      isShared && `Black lines span ± 2 posterior standard deviations, given ${isAlone ? "the other genes" : "the other cell types and genes"};
        weak evidence is pulled toward 0.`,
      run.method === "scdetect" && !isAlone && "The probabilities draw on all cell types; the fold changes do not.",
    ],
  });
}

/** For an overall test, which has no effect to plot. */
function outcomes(contrast, gene) {
  const row = (table) => [html("th", { scope: "row" }, table.name), html("td", { class: "text" }, outcome(contrast, table, gene))];
  return grid([html("th", {}, "Cell type"), html("th", { class: "text" }, "Finding")], contrast.tables.map(row));
}

/** The tested cell type with the strongest evidence on a gene. */
function bestTable(contrast, gene) {
  const rank = (table) => {
    const { posterior, pvalue } = table.values(gene) ?? {};
    return [!table.isCalled(gene), !table.call(gene), 1 - (posterior || 0), pvalue >= 0 ? pvalue : 1];
  };
  const ranked = contrast.tested.map((table) => ({ table, keys: rank(table) }));
  return ranked.sort((a, b) => a.keys.map((key, at) => key - b.keys[at]).find(Boolean) ?? 0)[0].table;
}

function showGene(contrast, gene, table = bestTable(contrast, gene)) {
  const [values, row] = [table.values(gene), table.genes.indexOf(gene)];
  const step = (text, to) => Object.assign(button(text, () => showGene(contrast, table.genes[to], table)), {
    disabled: row < 0 || to < 0 || to >= table.rows,
  });
  redraw(
    "gene",
    controls(
      html("h2", {}, geneName(gene), geneName(gene) !== run.genes[gene] && html("small", {}, run.genes[gene])),
      cellTypeMenu(contrast, table, (other) => showGene(contrast, gene, other)),
      step("Previous gene", row - 1),
      step("Next gene", row + 1),
    ),
    html("p", {}, verdict(contrast, table, gene)),
    values && facts(contrast, values),
    samplePlots(contrast, table, gene),
    contrast.has("log2FoldChange") ? forest(contrast, gene) : outcomes(contrast, gene),
  );
}

function openGene(contrast, gene, table) {
  showGene(contrast, gene, table);
  goTo("gene");
}

