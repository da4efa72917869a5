// Colours that stay apart for colour-blind readers: Okabe and Ito's palette, and viridis.

const INK = "#1d2327";
const SOFT = "#56616a";
const FAINT = "#b9c0c6";
const RULE = "#e6e9ec";
const [UP, DOWN, SPREAD] = ["#d55e00", "#0072b2", "#009e73"];
const CALL_COLOURS = {
  none: FAINT,
  up: UP,
  down: DOWN,
  dispersion: SPREAD,
  "up both": UP,
  "down both": DOWN,
  differs: INK,
};
const PALETTE = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#d55e00",
  "#000000",
  "#999999",
];

/** A function from 0..1 to a colour. */
const ramp =
  (...stops) =>
  (share) => {
    const at = clamp(share, 0, 1) * (stops.length - 1);
    const low = Math.min(Math.floor(at), stops.length - 2);
    const mixed = stops[low].map((from, k) =>
      Math.round(from + (at - low) * (stops[low + 1][k] - from)),
    );
    return `rgb(${mixed})`;
  };
const sequential = ramp([68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [222, 205, 30]);
const diverging = ramp([0, 114, 178], [250, 250, 250], [213, 94, 0]);

/** Styles for named levels. Past eight the shapes change, and past 24 a legend would not help. */
function byLevel(names, levelOf) {
  const style = (level) => ({ colour: PALETTE[level % 8], shape: Math.floor(level / 8) % 3 });
  const legend = names.length > 24 ? [] : names.map((label, level) => ({ label, ...style(level) }));
  const styleOf = (sample) => style(levelOf(sample));
  return { legend: legend.filter(({ label }) => label), styleOf };
}

/** Styles for a number, whose legend shows its two ends and its middle. */
function byNumber(name, values, valueOf) {
  const [low, span] = [least(values), most(values) - least(values)];
  const key = (share) => ({
    label: tickText(+(low + share * span).toPrecision(4)),
    colour: sequential(share),
  });
  const styleOf = (sample) => ({ colour: sequential(span && (valueOf(sample) - low) / span) });
  return { legend: [{ label: name }, ...(span ? [0, 0.5, 1] : [0]).map(key)], styleOf };
}

function byVariable({ name, levels, values }) {
  const valueOf = (sample) => values[sample];
  return levels ? byLevel(levels, valueOf) : byNumber(name, values, valueOf);
}

/** Styles for the samples by what a contrast compares. */
function byContrast({ groups, variables }) {
  if (variables.length > 1) return byLevel(groups.names, (sample) => groups.of[sample]);
  // A level keeps its colour whichever levels are compared.
  const { legend, styleOf } = byVariable(run.variables[variables[0]]);
  return {
    legend: legend.filter(({ label }) => groups.number !== null || groups.names.includes(label)),
    styleOf: (sample) => (groups.of[sample] === null ? { colour: FAINT } : styleOf(sample)),
  };
}
