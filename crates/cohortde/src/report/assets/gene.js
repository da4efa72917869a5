// One gene: what was found, its samples, and its effect in every cell type.

function verdict(contrast, table, gene) {
  const [call, values] = [table.call(gene), table.values(gene)];
  const where = cellTypes.length > 1 ? ` in ${table.name}` : "";
  if (!call) return `Not tested${where}: ${table.reason(gene)}.`;
  const lead = html(
    "strong",
    {},
    `${call === "none" ? "Not significant" : "Significant"}${where}.`,
  );
  if (!values)
    return [lead, " Its numbers are in results.tsv; they were left out to keep this file small."];
  if (measure(contrast) === "padj" && Number.isNaN(values.padj)) {
    return [lead, " Its counts are so low that it was set aside before p-values were adjusted."];
  }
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
  const spread =
    (Number.isFinite(ratio) &&
      {
        levels: `Cells differ ${ratio > 0 ? "more" : "less"} from one another in ${other}.`,
        number: `The spread among cells ${way(ratio)} with ${number}.`,
      }[kindOf(contrast)]) ||
    "The spread among cells changes.";
  if (call === "dispersion") return [lead, ` ${spread} There is no clear change in the mean.`];
  return [
    lead,
    ` ${run.method === "ideas" ? "The distributions differ. " : ""}${mean} ${call.endsWith("both") ? spread : ""}`,
  ];
}

function facts(contrast, values) {
  const fact = (name) =>
    html(
      "div",
      { title: `${name} in results.tsv` },
      html("dt", {}, COLUMNS[name].label),
      html("dd", { "data-column": name }, COLUMNS[name].format(values[name])),
    );
  return html(
    "dl",
    {},
    shownColumns(contrast)
      .filter((name) => name in values)
      .map(fact),
  );
}

/** The tested cell type with the strongest evidence on a gene. */
function bestTable(contrast, gene) {
  const rank = (table) => {
    const { posterior, pvalue } = table.values(gene) ?? {};
    return [
      !table.isCalled(gene),
      !table.call(gene),
      1 - (posterior || 0),
      pvalue >= 0 ? pvalue : 1,
    ];
  };
  const ranked = contrast.tested.map((table) => ({ table, keys: rank(table) }));
  return ranked.sort((a, b) => a.keys.map((key, at) => key - b.keys[at]).find(Boolean) ?? 0)[0]
    .table;
}

function showGene(contrast, gene, table = bestTable(contrast, gene)) {
  const [values, row] = [table.values(gene), table.genes.indexOf(gene)];
  const step = (text, to) =>
    Object.assign(
      button(text, () => showGene(contrast, table.genes[to], table)),
      {
        disabled: row < 0 || to < 0 || to >= table.rows,
      },
    );
  redraw(
    "gene",
    controls(
      html(
        "h2",
        {},
        geneName(gene),
        geneName(gene) !== run.genes[gene] && html("small", {}, run.genes[gene]),
      ),
      cellTypeMenu(contrast, table, (other) => showGene(contrast, gene, other)),
      step("Previous gene", row - 1),
      step("Next gene", row + 1),
    ),
    html("p", {}, verdict(contrast, table, gene)),
    values && facts(contrast, values),
    samplePlots(contrast, table, gene),
    effects(contrast, gene),
  );
}

function openGene(contrast, gene, table) {
  showGene(contrast, gene, table);
  goTo("gene");
}
