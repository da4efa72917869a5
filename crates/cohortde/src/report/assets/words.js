// Numbers and findings as the page words them.

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const whole = (value) => WHOLE.format(value);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${+(100 * share).toPrecision(3)}%`;
const minus = (text) => text.replaceAll("-", "−");
const series = (names) => new Intl.ListFormat("en-GB").format(names);
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const log10p = (p) => -Math.log10(Math.max(p, 1e-300));

/** Three significant digits. */
function digits(value) {
  if (value === undefined || Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size >= 999.5) return minus(whole(value));
  return minus(size < 0.001 ? value.toExponential(2) : value.toPrecision(3));
}

// No method knows a probability to be exactly 0 or 1.
const pValue = (value) => (value < 1e-300 ? "< 1e−300" : digits(value));
const qValue = (value) => (run.method === "joint" && value < 1e-10 ? "< 1e−10" : pValue(value));
// A shrunk effect can be vanishingly small. Per unit of a number, though, a small effect may matter.
const isPerUnit = contrasts.some(({ groups }) => groups.number !== null);
const shrunk = (value) => (!isPerUnit && Math.abs(value) < 0.001 ? "≈ 0" : digits(value));
const probability = (value) => (value >= 0.9995 ? "> 0.999" : digits(value));

/** The columns of results.tsv that the page shows. `falling` ones sort from the largest down. */
const COLUMNS = {
  baseMean: { label: "Mean count per sample", format: digits, falling: true },
  log2FoldChange: { label: "log₂ fold change", format: digits, falling: true },
  lfcSE: { label: "Standard error", format: digits },
  pvalue: { label: run.method === "joint" ? "p-value, mean" : "p-value", format: pValue },
  padj: { label: "Adjusted p-value", format: pValue },
  log2FoldChangeShrunk: {
    label: `log₂ fold change, ${cellTypes.length > 1 ? "after sharing" : "shrunk"}`,
    format: shrunk,
    falling: true,
  },
  log2DispersionRatio: { label: "log₂ change in spread", format: digits, falling: true },
  dispersionPvalue: { label: "p-value, spread", format: pValue },
  posterior: { label: "Probability of a change", format: probability, falling: true },
  qvalue: { label: "q-value", format: qValue },
};

/** The column that decides what is significant. */
const measure = (contrast) => ["qvalue", "posterior", "padj"].find(contrast.has) ?? "padj";

/** The columns worth showing: an adjusted p-value that decides nothing would only confuse. */
const shownColumns = (contrast) =>
  Object.keys(COLUMNS).filter(
    (name) => contrast.has(name) && (name !== "padj" || measure(contrast) === name),
  );

const testsSpread = (contrast) => contrast.tested.some((table) => table.testsSpread);

/** What makes a gene significant, to follow a statement. */
function threshold(contrast) {
  if (measure(contrast) === "posterior") return `with a probability above ${percent(1 - run.fdr)}`;
  return `at a false discovery rate of ${percent(run.fdr)}${cellTypes.length > 1 ? " in each" : ""}`;
}

/** "levels", "number", "interaction" or "overall". */
function kindOf({ overall, variables, groups }) {
  if (overall) return "overall";
  if (variables.length > 1) return "interaction";
  return groups.number === null ? "levels" : "number";
}

/** How to speak of a contrast: what differs, its two directions, and the unit of its effect. */
function wording(contrast) {
  const [baseline, other] = contrast.groups.names;
  const names = contrast.variables.map((at) => run.variables[at].name);
  const interaction = `an interaction of ${series(names)}`;
  const plain = { up: "Positive", down: "Negative", unit: "interaction" };
  switch (kindOf(contrast)) {
    case "levels":
      return {
        finding: `a difference between ${other} and ${baseline}`,
        up: `Higher in ${other}`,
        down: `Lower in ${other}`,
        unit: `${other} over ${baseline}`,
      };
    case "number":
      return {
        finding: `a trend with ${names[0]}`,
        up: `Rises with ${names[0]}`,
        down: `Falls with ${names[0]}`,
        unit: `per unit of ${names[0]}`,
      };
    case "interaction":
      return { ...plain, finding: interaction };
    default:
      return {
        ...plain,
        finding: names.length > 1 ? interaction : `a difference among the levels of ${names[0]}`,
      };
  }
}

/** The title of an axis of effects. */
const withUnit = (title, contrast) => `${title} (${wording(contrast).unit})`;

/** Each call of `Table.call` in words. */
function callNames(contrast) {
  const { up, down } = wording(contrast);
  return {
    none: "Not significant",
    up,
    down,
    dispersion: "Spread only",
    "up both": `${up}; spread too`,
    "down both": `${down}; spread too`,
    differs: "Differs",
  };
}

const isInSpread = (call = "") => call === "dispersion" || call.endsWith("both");

/** Says so where the report holds only part of a table. */
function thinning(table) {
  if (table.rows === table.tally.tested) return "";
  return `To keep this file small, it holds the ${whole(table.whole)} strongest of the
    ${whole(table.tally.tested)} tested genes and a sample of the others; results.tsv has them all.`;
}
