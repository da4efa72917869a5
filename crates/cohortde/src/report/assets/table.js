// One cell type's genes: the plots, and a table to search, sort and filter.

const PAGE = 12;

function geneTable(contrast, table) {
  const names = callNames(contrast);
  const detail = ["lfcSE", table.has("qvalue") && "posterior"];
  const columns = shownColumns(contrast).filter(
    (name) => table.has(name) && !detail.includes(name),
  );
  const filters = [
    ["All tested genes", () => true],
    ["Significant", (call) => call !== "none"],
    ...(contrast.overall ? [] : ["up", "down"]).map((way) => [
      names[way],
      (call) => call.startsWith(way),
    ]),
    ...(testsSpread(contrast) ? [["Changed in spread", isInSpread]] : []),
  ];
  const view = { text: "", filter: 0, order: undefined, sign: 1, page: 0 };
  const { genes } = table;
  let rows = range(table.rows);

  const comparison = () => {
    if (view.order === "gene") {
      const { compare } = new Intl.Collator("en", { numeric: true });
      return (a, b) => view.sign * compare(geneName(genes[a]), geneName(genes[b]));
    }
    const values = table.column(view.order);
    return (a, b) =>
      Number.isNaN(values[a]) - Number.isNaN(values[b]) || view.sign * (values[a] - values[b]);
  };
  const update = (changes) => {
    Object.assign(view, { page: 0 }, changes);
    const isShown = (gene) =>
      filters[view.filter][1](table.call(gene)) && (!view.text || closeness(gene, view.text) > 0);
    rows = range(table.rows).filter((row) => isShown(genes[row]));
    if (view.order) rows.sort(comparison());
    draw();
  };
  const head = (name, text) => {
    const sign = view.order === name ? -view.sign : COLUMNS[name]?.falling ? -1 : 1;
    const order = view.order === name && (view.sign > 0 ? "ascending" : "descending");
    return html(
      "th",
      { "aria-sort": order },
      link(text, () => update({ order: name, sign })),
    );
  };
  const cells = (row) => {
    const [gene, call] = [genes[row], table.call(genes[row])];
    return [
      html(
        "th",
        { scope: "row", title: run.genes[gene] },
        link(geneName(gene), () => openGene(contrast, gene, table)),
      ),
      html("td", { class: "text" }, dot(CALL_COLOURS[call]), names[call]),
      columns.map((name) =>
        html("td", { "data-column": name }, COLUMNS[name].format(table.column(name)[row])),
      ),
    ];
  };
  const draw = () => {
    const [first, end] = [view.page * PAGE, Math.min(rows.length, (view.page + 1) * PAGE)];
    const turn = (text, step, disabled) =>
      Object.assign(
        button(text, () => ((view.page += step), draw())),
        { disabled },
      );
    const heads = [
      head("gene", "Gene"),
      html("th", { class: "text" }, "Finding"),
      columns.map((name) => head(name, COLUMNS[name].label)),
    ];
    const count = `${whole(first + 1)} to ${whole(end)} of ${whole(rows.length)}${view.order ? "" : ", the strongest evidence first"}`;
    redraw(
      "rows",
      grid(heads, rows.slice(first, end).map(cells)),
      controls(
        turn("Previous", -1, first === 0),
        turn("Next", 1, end === rows.length),
        html("span", { class: "note", role: "status" }, rows.length ? count : "No gene matches."),
      ),
    );
  };

  const input = ({ target }) => update({ text: target.value.trim().toLowerCase() });
  const filter = html("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    input,
  });
  const show = menu(
    "Show",
    filters.map(([name]) => name),
    0,
    (filter) => update({ filter }),
  );
  return { elements: [controls(filter, show), html("div", { id: "rows" })], draw };
}

/** A menu of the cell types that were tested. */
function cellTypeMenu(contrast, chosen, choose) {
  const { tested } = contrast;
  return menu(
    "Cell type",
    tested.map(({ name }) => name),
    tested.indexOf(chosen),
    (at) => choose(tested[at]),
  );
}

function showCellType(contrast, table) {
  const { elements, draw } = geneTable(contrast, table);
  const { significant, tested } = table.tally;
  redraw(
    "genes",
    controls(
      html("h2", {}, `Genes in ${table.name}`),
      cellTypeMenu(contrast, table, (other) => showCellType(contrast, other)),
    ),
    html(
      "p",
      {},
      `${significant ? whole(significant) : "None"} of ${counted(tested, "tested gene")} ${significant > 1 ? "are" : "is"} significant. `,
      html("span", { class: "screen" }, "Choose a gene to see why. "),
      thinning(table),
    ),
    table.has("log2FoldChange")
      ? clouds(contrast, table)
      : notice(
          "An overall test has no direction and no fold change. For those, choose a comparison of two levels at the top of the page.",
        ),
    elements,
  );
  draw();
}
