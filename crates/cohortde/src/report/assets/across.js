// Across cell types: the tree beside the correlations, and a heat map of the top genes.

/** The tree's tested cell types from top to bottom, and each node's row and height. */
function layOut(contrast) {
  const {
    tree: { parents, leaves },
    heights,
    cell_types: names,
  } = contrast.tree;
  const order = [];
  const visit = (node) => {
    if (node < leaves) {
      const table = contrast.tested.find(({ name }) => name === names[node]);
      return table && { row: order.push({ leaf: node, table }) - 1, height: 0, children: [] };
    }
    const children = range(parents.length)
      .filter((child) => parents[child] === node)
      .map(visit)
      .filter(Boolean);
    if (children.length < 2) return children[0];
    const height = heights[node] ?? 1 + most(children.map(({ height }) => height));
    return { row: (children[0].row + children.at(-1).row) / 2, height, children };
  };
  return { root: visit(parents.length), order };
}

function treeCaption({ heights, fell_back, used, genes }) {
  const tree = fell_back
    ? "Too few genes show a change to learn a tree, so all cell types are joined at once."
    : heights.length === 0
      ? "The tree was set in advance, and evidence was shared along it."
      : `Cell types that join sooner respond more alike. ${used ? "Evidence was shared along this tree." : "This method did not use the tree."}`;
  return `${tree} Squares show the correlation of the test statistics, over the ${counted(genes, "gene")} with a large
    statistic in some cell type. Coming from the same donors also makes cell types correlate, even where nothing changes.`;
}

function treeFigure(contrast, { root: top, order }, choose) {
  const names = order.map(({ table }) => table.name);
  const [count, room] = [names.length, widest(names, names.length > 20 ? 190 : 150)];
  const side = clamp(Math.floor(330 / count), 14, 56);
  const [branches, roof] = [count > 20 ? 160 : 100, 36];
  const [left, bottom] = [branches + room + 14, roof + count * side];
  const root = canvas(
    Math.max(left + count * side + 4, 340),
    bottom + (room + 4 > side ? (side < 20 ? 1 : 0.72) * room : 0) + 22,
  );
  const place = ({ row, height }) => [
    branches - (branches - 10) * (height / top.height || 0),
    roof + (row + 0.5) * side,
  ];
  const branch = (node) =>
    node.children.map((child) => [
      line([place(node), [place(node)[0], place(child)[1]], place(child)], SOFT, {
        "stroke-width": 1.3,
      }),
      branch(child),
    ]);
  const square = (a, b) => {
    const [x, y, r] = [
      left + b * side,
      roof + a * side,
      contrast.tree.correlations[order[a].leaf][order[b].leaf],
    ];
    if (a === b) return box(x, y, side - 1, side - 1, RULE);
    const text = r === null ? "–" : minus(r.toFixed(2));
    return svg(
      "g",
      { click: () => choose(a, b), cursor: "pointer" },
      tooltip(`${names[a]} and ${names[b]}: ${r === null ? "too few genes" : text}`),
      box(x, y, side - 1, side - 1, r === null ? RULE : diverging((r + 1) / 2)),
      side >= 32 && label(x + side / 2, y + side / 2, text, { anchor: "middle" }),
    );
  };
  const below =
    room + 4 > side ? { anchor: "end", turn: side < 20 ? -90 : -45 } : { anchor: "middle" };
  fill(root, {}, [
    ...root.children,
    colourBar(Math.min(left, root.width.baseVal.value - 200), 2, {
      colours: diverging,
      low: "−1",
      high: "1",
      title: "Correlation",
    }),
    line([[0, place(top)[1]], place(top)], SOFT, { "stroke-width": 1.3 }),
    branch(top),
    names.map((name, a) => [
      label(branches + 6, roof + (a + 0.5) * side, name, { room }),
      label(left + (a + 0.5) * side, bottom + 9, name, { room, ...below }),
      names.map((_, b) => square(a, b)),
    ]),
  ]);
  return figure(root, {
    title: "Which cell types respond alike",
    subject: contrast.name,
    caption: treeCaption(contrast.tree),
  });
}

/** The tree, and a plot of whichever two cell types are chosen: at first the most alike. */
function likeness(contrast, layout) {
  const { order } = layout;
  const names = order.map(({ table }) => table.name);
  const choose = (a, b) =>
    redraw(
      "pair",
      pairCloud(contrast, order[a].table, order[b].table),
      names.length > 2 &&
        controls(
          menu("Horizontal", names, a, (at) => choose(at, b)),
          menu("Vertical", names, b, (at) => choose(a, at)),
        ),
    );
  const next = range(order.length - 1).map(
    (at) => contrast.tree.correlations[order[at].leaf][order[at + 1].leaf] ?? -1,
  );
  const first = next.indexOf(most(next));
  const both = [treeFigure(contrast, layout, choose), html("div", { id: "pair" })];
  return {
    elements: order.length > 20 ? both : sideBySide(both),
    draw: () => choose(first, first + 1),
  };
}

function heatMap(contrast, tables) {
  const column = ["log2FoldChangeShrunk", "log2FoldChange"].find(contrast.has);
  const valueOf = (values = {}) => (column ? values[column] : log10p(values.pvalue));
  const genes = contrast.leading.map((gene) => ({
    gene,
    values: tables.map((table) => valueOf(table.values(gene))),
  }));
  const known = (values) => values.filter(Number.isFinite);
  const peak = ({ values }) =>
    values.findIndex((value) => Math.abs(value) === most(known(values).map(Math.abs)));
  const sign = (of) => Math.sign(of.values[peak(of)]) || 0;
  genes.sort((a, b) => sign(b) - sign(a) || peak(a) - peak(b));
  const limit =
    +quantile(
      genes.flatMap(({ values }) => known(values).map(Math.abs)),
      0.95,
    ).toPrecision(2) || 1;

  const [room, labels] = [
    widest(
      tables.map(({ name }) => name),
      190,
    ),
    widest(
      genes.map(({ gene }) => geneName(gene)),
      130,
    ),
  ];
  const [left, roof, high] = [Math.max(room + 8, 0.6 * labels), 38, tables.length > 15 ? 16 : 26];
  const wide = Math.min(34, Math.floor((1116 - left) / genes.length));
  const bottom = roof + tables.length * high;
  const root = canvas(
    Math.max(left + genes.length * wide, left + 460),
    bottom + 0.85 * labels + 20,
  );
  const bar = column
    ? {
        colours: diverging,
        low: `≤ −${limit}`,
        high: `≥ ${limit}`,
        title: withUnit(COLUMNS[column].label, contrast),
      }
    : {
        colours: (share) => diverging((1 + share) / 2),
        low: "0",
        high: `≥ ${limit}`,
        title: "−log₁₀ p-value",
      };
  const square = ({ gene, values }, at, row) => {
    const [x, y, table] = [left + at * wide, roof + row * high, tables[row]];
    const hasValue = Number.isFinite(values[row]);
    return svg(
      "g",
      { click: () => openGene(contrast, gene, table), cursor: "pointer" },
      tooltip(
        `${geneName(gene)} in ${table.name}: ${hasValue ? `${digits(values[row])}. ` : ""}${outcome(contrast, table, gene)}`,
      ),
      box(x, y, wide - 1, high - 1, hasValue ? diverging((1 + values[row] / limit) / 2) : FAINT),
      table.isCalled(gene) &&
        marker(
          x + wide / 2 - 0.5,
          y + high / 2 - 0.5,
          table.call(gene) === "dispersion"
            ? { colour: SPREAD, shape: 2, size: 3 }
            : { colour: INK, size: 2.5 },
        ),
    );
  };
  fill(root, {}, [
    ...root.children,
    colourBar(left, 2, bar),
    tables.map(({ name }, row) =>
      label(left - 7, roof + (row + 0.5) * high, name, { anchor: "end", room }),
    ),
    genes.map((of, at) => [
      label(left + (at + 0.5) * wide, bottom + 8, geneName(of.gene), {
        anchor: "end",
        turn: -55,
        room: labels,
      }),
      tables.map((_, row) => square(of, at, row)),
    ]),
  ]);
  const isFound = tables.some(({ tally }) => tally.significant > 0);
  return figure(root, {
    title: "The top genes in every cell type",
    subject: contrast.name,
    caption: `${
      isFound
        ? `The strongest genes of each cell type in turn. A dot marks a significant change${testsSpread(contrast) ? ", and a triangle one in spread only" : ""}.`
        : "None of these genes is significant: they are only the best of each cell type, and chance alone gives such a pattern."
    }
      Grey squares were not tested.`,
  });
}

function showAcross(contrast) {
  const layout = contrast.tree && layOut(contrast);
  const alike = layout?.order.length > 1 && likeness(contrast, layout);
  const tables = alike ? layout.order.map(({ table }) => table) : contrast.tested;
  redraw(
    "across",
    controls(html("h2", {}, "Across cell types")),
    alike.elements,
    heatMap(contrast, tables),
  );
  if (alike) alike.draw();
}
