// Can I trust it? The samples' sizes, their principal components, and the p-values' histograms.

const SIZE = hasCells ? { key: "cells", name: "Cells" } : { key: "totals", name: "Counts" };

const sizeBySample = (cellType) =>
  new Map(cellType.samples.map((sample, at) => [sample, cellType[SIZE.key][at]]));

function sizes(contrast) {
  const { legend, styleOf } = byContrast(contrast);
  const plot = chart({
    width: 546,
    height: cellTypes.length * clamp(260 / cellTypes.length, 18, 90),
    legend: contrast.groups.of.includes(null)
      ? [...legend, { label: "Other samples", colour: FAINT }]
      : legend,
    x: {
      title: `${SIZE.name} in the sample`,
      values: cellTypes.flatMap((of) => of[SIZE.key]).filter(Boolean),
      log: true,
    },
    y: { names: cellTypes.map(({ name }) => name) },
  });
  // Tens of thousands of points are too many for an element and a tooltip each.
  const isCrowded = sum(cellTypes.map(({ samples }) => samples.length)) > 3000;
  const points = cellTypes.flatMap((of, row) =>
    of.samples.map((sample, at) => ({
      sample,
      x: of[SIZE.key][at],
      y: row + 0.6 * jitter(at),
      ...styleOf(sample),
    })),
  );
  const size = points.length > 300 ? 2.5 : 3.8;
  if (isCrowded) {
    for (let at = 0; at < points.length; at += 200) drawCloud(plot, points.slice(at, at + 200), 2);
  } else {
    plot.add(
      points.map(({ sample, x, y, ...style }) =>
        marker(
          plot.x(x),
          plot.y(y),
          { ...style, size, opacity: 0.85 },
          `${sampleName(sample)}: ${whole(x)}`,
        ),
      ),
    );
  }
  return figure(plot.root, {
    title: `${SIZE.name} per sample`,
    subject: contrast.name,
    caption: `One point per sample, on a log scale. Be wary where the number of
      ${SIZE.name.toLowerCase()} goes with the variable that is tested. Samples that were left out are listed in the summary.`,
  });
}

function sizeTable() {
  const columns = cellTypes.map(sizeBySample);
  const names = [...run.variables, ...cellTypes].map(({ name }) => name);
  const row = (sample) => [
    html("th", { scope: "row" }, sampleName(sample)),
    run.variables.map(({ levels, values }) =>
      html("td", {}, levels?.[values[sample]] ?? tickText(values[sample])),
    ),
    columns.map((column) => html("td", {}, column.has(sample) ? whole(column.get(sample)) : "–")),
  ];
  return grid(
    ["Sample", ...names].map((name) => html("th", {}, name)),
    range(run.samples.length).map(row),
  );
}

/** The ways to colour a cell type's samples. */
function colourings(cellType) {
  const own = sizeBySample(cellType);
  return [
    ...run.variables.map((variable) => ({
      name: variable.name,
      styles: () => byVariable(variable),
    })),
    ...(run.donors
      ? [
          {
            name: "Donor",
            styles: () => byLevel(run.donors.names, (sample) => run.donors.of[sample]),
          },
        ]
      : []),
    {
      name: `${SIZE.name} in the sample`,
      styles: () => byNumber(SIZE.name, cellType[SIZE.key], (sample) => own.get(sample)),
    },
  ];
}

function pcaFigure(cellType, colouring) {
  if (!cellType.pca)
    return notice(`${cellType.name} has too few distinct samples for principal components.`);
  const [{ scores, shares, genes }, { legend, styleOf }] = [cellType.pca, colouring.styles()];
  const axis = (at) => ({
    title: `Component ${at + 1} (${Math.round(100 * shares[at])}% of the variance)`,
    values: scores[at],
  });
  const plot = chart({ width: 546, height: 260, legend, x: axis(0), y: axis(1) });
  const size = clamp(45 / Math.sqrt(cellType.samples.length), 2.5, 5.5);
  plot.add(
    cellType.samples.map((sample, at) =>
      marker(
        plot.x(scores[0][at]),
        plot.y(scores[1][at]),
        { ...styleOf(sample), size, opacity: 0.9 },
        `${sampleName(sample)}: ${whole(cellType[SIZE.key][at])} ${SIZE.name.toLowerCase()}`,
      ),
    ),
  );
  return figure(plot.root, {
    title: `Samples in ${cellType.name}, by ${colouring.name}`,
    subject: "principal components",
    caption: `Principal components of the log normalised counts of ${counted(genes, "variable gene")}, not adjusted for covariates.
      Look for lone samples, which often just have few cells, and for clusters that no variable explains.`,
  });
}

function showPca(type, colour) {
  const ways = colourings(cellTypes[type]);
  redraw(
    "pca",
    pcaFigure(cellTypes[type], ways[colour]),
    controls(
      menu(
        "Cell type",
        cellTypes.map(({ name }) => name),
        type,
        (at) => showPca(at, colour),
      ),
      menu(
        "Colour by",
        ways.map(({ name }) => name),
        colour,
        (at) => showPca(type, at),
      ),
    ),
  );
}

function histograms(contrast, column, { title, caption }) {
  const tables = contrast.tested.filter((table) => sum(table.histograms[column]?.bins ?? []) > 0);
  if (tables.length === 0) return undefined;
  const across = tables.length === 6 ? 6 : Math.min(tables.length, 5);
  const [width, height] = [Math.min(280, Math.floor(1120 / across)), 172];
  const root = canvas(across * width, Math.ceil(tables.length / across) * height);
  tables.forEach((table, at) => {
    const { bins, pi0 } = table.histograms[column];
    const plot = chart({
      width,
      height: 95,
      legendHeight: 17,
      x: { title: "p-value", values: [0, 1] },
      y: { title: "Genes", values: bins, grounded: true },
    });
    const edge = (bin) => plot.x(bin / bins.length);
    const flat = plot.y((pi0 * sum(bins)) / bins.length);
    plot.add(
      bins.map((count, bin) =>
        box(
          edge(bin),
          plot.y(count),
          edge(1) - edge(0) - 0.7,
          plot.bottom - plot.y(count),
          "#9db7ca",
          {},
          tooltip(counted(count, "gene")),
        ),
      ),
      line(
        [
          [edge(0), flat],
          [edge(bins.length), flat],
        ],
        INK,
        { "stroke-dasharray": "4 3" },
      ),
      label(plot.left, 12, table.name, { room: plot.right - plot.left - 56 }),
      label(plot.right, 12, `π₀ = ${pi0.toFixed(2)}`, {
        anchor: "end",
        fill: SOFT,
        "font-size": 11,
      }),
    );
    root.append(
      svg(
        "g",
        { transform: `translate(${(at % across) * width} ${Math.floor(at / across) * height})` },
        [...plot.root.children],
      ),
    );
  });
  return figure(root, { title, subject: contrast.name, caption });
}

function showQuality(contrast, table) {
  redraw(
    "quality",
    controls(html("h2", {}, "Can I trust it?")),
    sideBySide(sizes(contrast), html("div", { id: "pca" })),
    folded(`Every sample, with its variables and ${SIZE.name.toLowerCase()}`, sizeTable),
    histograms(contrast, "pvalue", {
      title: testsSpread(contrast) ? "p-values of the mean" : "p-values",
      caption: `A sound test gives a flat histogram, with a peak at the left if genes really change. π₀, the dashed line,
        estimates the share of genes that do not. A rise to the right means a cautious test, as is common with low counts;
        a slope across the whole range can mean a batch effect or a missing covariate.`,
    }),
    histograms(contrast, "dispersionPvalue", {
      title: "p-values of the spread",
      caption: "For the genes with enough counts to test their spread.",
    }),
    html("h3", {}, "Notes on this run"),
    shortList(
      run.log.notes.map((text) => `${capital(text)}.`),
      12,
    ),
  );
  showPca(table?.cellType ?? 0, contrast.variables[0]);
}
