// Finds a gene by its identifier or symbol.

const MATCHES = 8;

/** 3 if a name of the gene is `text`, which is in lower case; 2 if one starts so; 1 if one holds it. */
function closeness(gene, text) {
  const score = (name = "") =>
    name === text ? 3 : name.startsWith(text) ? 2 : +name.includes(text);
  return Math.max(score(run.genes[gene].toLowerCase()), score(run.symbols?.[gene]?.toLowerCase()));
}

/** Makes the search box work. `open` is given the chosen gene. */
function listenToSearch(open) {
  const [input, list] = [byId("search"), byId("matches")];
  let [matches, active] = [[], 0];
  const expand = (isOpen) => {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
  };
  const choose = (gene) => {
    input.value = "";
    expand(false);
    open(gene);
  };
  const draw = () => {
    const option = (gene, at) =>
      html(
        "li",
        {
          id: `match-${at}`,
          role: "option",
          "aria-selected": `${at === active}`,
          // The press must not take the focus, which would close the list before the click.
          mousedown: (event) => event.preventDefault(),
          click: () => choose(gene),
        },
        geneName(gene),
        geneName(gene) !== run.genes[gene] && html("span", { class: "note" }, run.genes[gene]),
      );
    replace(list, matches.length ? matches.map(option) : html("li", {}, "No gene has such a name"));
    input.setAttribute("aria-activedescendant", matches.length ? `match-${active}` : "");
  };
  input.addEventListener("input", () => {
    const text = input.value.trim().toLowerCase();
    const scores = run.genes.map((_, gene) => closeness(gene, text));
    const isExact = (gene) => [run.genes[gene], geneName(gene)].includes(input.value.trim());
    matches = range(scores.length)
      .filter((gene) => scores[gene] > 0)
      .sort(
        (a, b) =>
          scores[b] - scores[a] ||
          (scores[a] === 3 && isExact(b) - isExact(a)) ||
          geneName(a).length - geneName(b).length,
      )
      .slice(0, MATCHES);
    active = 0;
    draw();
    expand(text !== "");
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") expand(false);
    if (list.hidden || matches.length === 0) return;
    if (event.key === "Enter") choose(matches[active]);
    if (!step) return;
    event.preventDefault();
    active = (active + step + matches.length) % matches.length;
    draw();
  });
  input.addEventListener("blur", () => expand(false));
}
