// Plots with a point per gene: the volcano and MA plots, and one cell type against another.

const LABELLED = 8;

/** Draws points `{gene, x, y, colour}`, given strongest first, as one path per colour. Those
 * beyond the axes become arrowheads at the edge. */
function drawCloud(plot, points, size) {
  const [paths, arrows] = [new Map([[FAINT, new Map()]]), new Set()];
  for (const point of points) {
    const [left, top] = [round(plot.x(point.x)), round(plot.y(point.y))];
    Object.assign(point, { left, top });
    const dx = (left >= plot.right) - (left <= plot.left);
    const dy = dx ? 0 : (top >= plot.bottom && point.y < 0) - (top <= plot.top);
    if (dx || dy) {
      arrows.add(
        `M${left - 4 * dx - 3 * dy},${top - 4 * dy - 3 * dx}L${left},${top}l${3 * dy - 4 * dx},${3 * dx - 4 * dy}`,
      );
      continue;
    }
    if (!paths.has(point.colour)) paths.set(point.colour, new Map());
    // Points on the same pixel are drawn once.
    paths.get(point.colour).set(Math.round(point.left) + 4096 * Math.round(point.top), point);
  }
  for (const [stroke, own] of paths) {
    const d = Array.from(own.values(), ({ left, top }) => `M${left},${top}h.01`).join("");
    const width = size ?? (stroke === FAINT || own.size > 400 ? 3 : 5);
    if (d)
      plot.add(
        svg("path", { d, stroke, "stroke-width": width, "stroke-linecap": "round", opacity: 0.8 }),
      );
  }
  if (arrows.size) plot.add(svg("path", { d: [...arrows].join(""), stroke: FAINT, fill: "none" }));
}

/** Names the first points, each at the nearest place that is free. */
function nameFirst(plot, points) {
  const first = points.slice(0, LABELLED);
  const taken = first.map(({ left, top }) => ({ from: left - 3, to: left + 3, y: top, reach: 8 }));
  for (const { gene, left, top } of first) {
    const width = widest([geneName(gene)], 120) * (11 / 12);
    const places = [0, -12, 12, -24, 24, -36, 36, 48, 60].flatMap((rise) =>
      [left + 7, left - 7 - width].map((from) => ({
        from,
        to: from + width,
        y: top + rise,
        reach: 12,
      })),
    );
    const isInside = ({ from, to, y }) =>
      from > plot.left && to < plot.right + 10 && y > plot.top - 4 && y < plot.bottom - 6;
    const isFree = ({ from, to, y }) =>
      taken.every(
        (other) =>
          to < other.from - 2 || from > other.to + 2 || Math.abs(y - other.y) >= other.reach,
      );
    const place = places.find((place) => isInside(place) && isFree(place));
    if (!place) continue;
    taken.push(place);
    const text = (more) =>
      label(place.from, place.y, geneName(gene), { room: 120, "font-size": 11, ...more });
    const leader = line(
      [
        [left, top],
        [place.from > left ? place.from - 1 : place.to + 1, place.y],
      ],
      SOFT,
      { "stroke-width": 0.6 },
    );
    plot.add(
      leader,
      text({ stroke: "#fff", "stroke-width": 3, "stroke-linejoin": "round", opacity: 0.8 }),
      text(),
    );
  }
}

/** Names the gene under the pointer, and opens it on a click. */
function followPointer({ root }, points, open) {
  const tip = html("div", { class: "tip" });
  const nearest = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(root.getScreenCTM().inverse());
    let [best, reach] = [undefined, 64];
    for (const point of points) {
      const square = (point.left - x) ** 2 + (point.top - y) ** 2;
      if (square < reach) [best, reach] = [point.gene, square];
    }
    return best;
  };
  root.addEventListener("pointermove", (event) => {
    const gene = nearest(event);
    root.style.cursor = gene === undefined ? "" : "pointer";
    if (gene === undefined) return tip.remove();
    Object.assign(tip.style, { left: `${event.clientX + 10}px`, top: `${event.clientY - 28}px` });
    root.after(replace(tip, geneName(gene)));
  });
  root.addEventListener("pointerleave", () => tip.remove());
  root.addEventListener("click", (event) => nearest(event) !== undefined && open(nearest(event)));
}

/** A range around 0 that holds this share of the points and every coloured one, so that a few wild
 * estimates do not squeeze the plot. */
function balanced(points, axis, share = 0.998) {
  const sizes = (some) => some.map((point) => Math.abs(point[axis]));
  const limit = Math.max(
    most(sizes(points.filter(({ colour }) => colour !== FAINT))),
    quantile(sizes(points), share),
  );
  return [-limit, limit];
}

/** A table's genes at `x(row)` and `y(row)`. */
function pointsOf(table, x, y, colourOf = (call) => CALL_COLOURS[call]) {
  const point = (gene, row) => ({ gene, x: x(row), y: y(row), colour: colourOf(table.call(gene)) });
  return Array.from(table.genes, point).filter(
    ({ x, y }) => Number.isFinite(x) && Number.isFinite(y),
  );
}

/** The points and axes of a column of effects against one of p-values. */
function volcanoOf(contrast, table, { columns, share, colourOf }) {
  const [effects, ps] = columns.map((name) => table.column(name));
  const points = pointsOf(
    table,
    (row) => effects[row],
    (row) => log10p(ps[row]),
    colourOf,
  );
  const title = withUnit(COLUMNS[columns[0]].label, contrast);
  const y = { title: "−log₁₀ p-value", values: points.map(({ y }) => y), grounded: true };
  return { points, axes: { x: { title, values: balanced(points, "x", share) }, y } };
}

function volcano(contrast, table) {
  const isShared = table.has("posterior") && contrast.tested.length > 1;
  return {
    ...volcanoOf(contrast, table, { columns: ["log2FoldChange", "pvalue"] }),
    title: "Volcano plot",
    caption: isShared
      ? "Positions come from this cell type alone. Colours draw on all cell types, so a gene low in the plot can be significant."
      : `The higher a gene lies, the stronger the evidence${run.method === "ideas" ? " that its distribution differs" : ""}. The top genes are named.`,
  };
}

function maPlot(contrast, table) {
  const [means, effects] = [table.column("baseMean"), table.column("log2FoldChange")];
  const points = pointsOf(
    table,
    (row) => means[row] || NaN,
    (row) => effects[row],
  );
  const x = {
    title: "Mean normalised count per sample",
    values: points.map(({ x }) => x),
    log: true,
  };
  return {
    points,
    axes: {
      x,
      y: { title: withUnit("log₂ fold change", contrast), values: balanced(points, "y") },
    },
    title: "MA plot",
    caption:
      "The cloud should be centred on 0, and wider where counts are low. Arrowheads are genes beyond the axes.",
  };
}

function spreadVolcano(contrast, table) {
  const { points, axes } = volcanoOf(contrast, table, {
    columns: ["log2DispersionRatio", "dispersionPvalue"],
    share: 0.95,
    colourOf: (call) => (isInSpread(call) ? SPREAD : FAINT),
  });
  const legend = [
    { label: "Changed in spread", colour: SPREAD },
    { label: "No clear change in spread", colour: FAINT },
  ];
  return {
    points,
    axes: { ...axes, legend },
    isNamed: isInSpread,
    title: "Volcano plot of the spread",
    caption:
      "The change in how much a sample's cells differ from one another, for genes with enough counts to tell.",
  };
}

function clouds(contrast, table) {
  const names = callNames(contrast);
  const legend = ["up", "down", ...(table.tally.dispersion ? ["dispersion"] : []), "none"].map(
    (call) => ({ label: names[call], colour: CALL_COLOURS[call] }),
  );
  const isInMean = (call) =>
    call !== "dispersion" && (call !== "none" || table.tally.significant === 0);
  const kinds = [volcano, maPlot, ...(table.testsSpread ? [spreadVolcano] : [])];
  const width = table.testsSpread ? 355 : 546;
  return sideBySide(
    kinds.map((kind) => {
      const { points, axes, isNamed = isInMean, ...text } = kind(contrast, table);
      const plot = chart({
        width,
        height: 270,
        legend,
        legendHeight: table.testsSpread ? 34 : 0,
        ...axes,
      });
      drawCloud(plot, points);
      if (kind === maPlot)
        plot.add(
          line(
            [
              [plot.left, plot.y(0)],
              [plot.right, plot.y(0)],
            ],
            SOFT,
            { "stroke-dasharray": "3 3" },
          ),
        );
      nameFirst(
        plot,
        points.filter(({ gene }) => isNamed(table.call(gene))),
      );
      followPointer(plot, points, (gene) => openGene(contrast, gene, table));
      return figure(plot.root, { ...text, subject: `${table.name}, ${contrast.name}` });
    }),
  );
}

/** The test statistics of two cell types against each other. */
function pairCloud(contrast, first, second) {
  const statistics = (table) => {
    const [all, effects, errors] = [
      new Float64Array(run.genes.length).fill(NaN),
      table.column("log2FoldChange"),
      table.column("lfcSE"),
    ];
    table.genes.forEach((gene, row) => (all[gene] = effects[row] / errors[row]));
    return all;
  };
  const [xs, ys] = [statistics(first), statistics(second)];
  const colours = [FAINT, PALETTE[4], INK];
  const points = Array.from(first.genes, (gene) => ({
    gene,
    x: xs[gene],
    y: ys[gene],
    colour: colours[first.isCalled(gene) + second.isCalled(gene)],
  }))
    .filter(({ x, y }) => Number.isFinite(x + y))
    .sort((a, b) => (a.colour === INK) - (b.colour === INK));
  const legend = ["Significant in neither", "in one", "in both"].map((label, at) => ({
    label,
    colour: colours[at],
  }));
  const axis = (table, name) => ({
    title: `Statistic in ${table.name}`,
    values: balanced(points, name),
  });
  const plot = chart({
    width: 420,
    height: 290,
    legend,
    x: axis(first, "x"),
    y: axis(second, "y"),
  });
  drawCloud(plot, points);
  followPointer(plot, points, (gene) => openGene(contrast, gene, first));
  const isThinned = thinning(first) || thinning(second);
  return figure(plot.root, {
    title: "Two cell types, gene by gene",
    subject: `${first.name} and ${second.name}, ${contrast.name}`,
    caption: `Each gene's fold change over its standard error, in each cell type alone.
      ${isThinned ? "Only genes that this file holds for both are drawn, and those are mostly the strongest." : ""}`,
  });
}
