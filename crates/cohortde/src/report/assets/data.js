// Reads what report/*.rs packed. A block is decoded when it is first needed.

const run = JSON.parse(document.getElementById("data").textContent);
if (!run.options.cell_type && run.cellTypes.length === 1) run.cellTypes[0].name = "all cells";

function decode(element) {
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

/** `count` numbers from word `first` on. Each word is the upper half of a double. */
function numbersAt(bytes, first, count) {
  const words = new Uint32Array(bytes.buffer, 4 * first, count);
  const halves = new Uint32Array(2 * count);
  for (let at = 0; at < count; at++) halves[2 * at + 1] = words[at];
  return new Float64Array(halves.buffer);
}

/** One contrast in one cell type. Its rows are tested genes, the strongest first. */
class Table {
  #element;
  #bytes;
  #columns = new Map();

  constructor(about, element) {
    Object.assign(this, about);
    this.name = run.cellTypes[about.cellType].name;
    this.testsSpread = about.histograms.dispersionPvalue?.bins.some(Boolean) ?? false;
    this.#element = element;
  }

  get bytes() {
    return (this.#bytes ??= decode(this.#element));
  }

  /** Each row's gene. */
  get genes() {
    return new Uint32Array(this.bytes.buffer, 0, this.rows);
  }

  has(column) {
    return this.columns.includes(column);
  }

  column(name) {
    if (!this.#columns.has(name)) {
      const first = (1 + this.columns.indexOf(name)) * this.rows;
      this.#columns.set(name, numbersAt(this.bytes, first, this.rows));
    }
    return this.#columns.get(name);
  }

  /** A gene's values by column; undefined if it has no row. */
  values(gene) {
    const row = this.genes.indexOf(gene);
    if (row < 0) return undefined;
    const value = (at) => numbersAt(this.bytes, (1 + at) * this.rows + row, 1)[0];
    return Object.fromEntries(this.columns.map((name, at) => [name, value(at)]));
  }

  #outcome(gene) {
    return this.bytes[4 * this.rows * (1 + this.columns.length) + gene];
  }

  /** "none", "up", "down both" and so on; undefined if the gene was not tested. */
  call(gene) {
    return this.calls[this.#outcome(gene)];
  }

  isCalled(gene) {
    return (this.call(gene) ?? "none") !== "none";
  }

  /** Why the gene was not tested. */
  reason(gene) {
    return this.untested[this.#outcome(gene) - this.calls.length]?.reason;
  }
}

/** One cell type's samples. */
class CellType {
  #element;
  #bytes;

  constructor(about, element) {
    Object.assign(this, about);
    this.#element = element;
  }

  /** A gene in each sample; undefined if the report does not hold that. */
  levels(gene) {
    const [at, count] = [this.plotted.indexOf(gene), this.samples.length];
    if (at < 0) return undefined;
    const numbers = numbersAt((this.#bytes ??= decode(this.#element)), 4 * at * count, 4 * count);
    return this.samples.map((sample, k) => {
      const [mean, detected, centre, dispersion] = numbers.subarray(4 * k);
      const curve = Number.isNaN(centre) ? undefined : { mean: centre, dispersion };
      return { sample, cells: this.cells[k], mean, detected, curve };
    });
  }
}

const unpacked = (Kind, all, selector) =>
  Array.from(document.querySelectorAll(selector), (element, at) => new Kind(all[at], element));
const cellTypes = unpacked(CellType, run.cellTypes, ".cell-type-block");
const allTables = unpacked(Table, run.tables, ".table-block");

/** Each contrast has a table per cell type; `tested` are those in which some gene was tested. */
const contrasts = run.contrasts.map((about, at) => {
  const tables = allTables.filter((table) => table.contrast === at);
  const tested = tables.filter((table) => table.tally.tested > 0);
  return { ...about, tables, tested, has: (column) => tested.some((table) => table.has(column)) };
});

/** False for a table of summed counts. */
const hasCells = cellTypes.some((cellType) => cellType.depth !== null);

const geneName = (gene) => run.symbols?.[gene] || run.genes[gene];
const range = (count) => Array.from({ length: count }, (_, at) => at);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const most = (values) => values.reduce((best, value) => (value > best ? value : best), -Infinity);
const least = (values) => values.reduce((best, value) => (value < best ? value : best), Infinity);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function quantile(values, share) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  const at = share * (sorted.length - 1);
  return (sorted[Math.floor(at)] + sorted[Math.ceil(at)]) / 2;
}
