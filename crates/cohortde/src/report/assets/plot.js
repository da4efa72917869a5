// SVG plots. Every style is an attribute, so that a downloaded plot looks as it does on the page.

const FONT = "Helvetica, Arial, sans-serif";
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), {
  font: `12px ${FONT}`,
});
const textWidth = (text) => ruler.measureText(printable(text)).width;
const round = (value) => Math.round(10 * value) / 10;
const tickText = (value) => minus(value.toLocaleString("en-US", { maximumSignificantDigits: 6 }));

/** XML cannot hold control characters, even escaped. */
const printable = (text) => text.replace(/[\0-\x1f\ufffe\uffff]/g, " ");
const tooltip = (text) => svg("title", {}, printable(text));

/** Cuts from the middle, since related names often differ only at one end. */
function shortened(text, room) {
  if (textWidth(text) <= room) return text;
  const letters = Array.from(text);
  const cut = (kept) => `${letters.slice(0, kept).join("")}…${letters.slice(-kept).join("")}`;
  let kept = Math.min(letters.length >> 1, 100);
  while (kept > 1 && textWidth(cut(kept)) > room) kept--;
  return cut(kept);
}

/** Text centred on `y`. If it is wider than `room` it is cut short, and whole in its tooltip. */
function label(x, y, text, { room = Infinity, turn = 0, anchor = "start", ...attributes } = {}) {
  const shown = shortened(printable(text), room);
  const transform = `translate(${round(x)} ${round(y)})${turn ? ` rotate(${turn})` : ""}`;
  const all = { transform, y: 4, "text-anchor": anchor, ...attributes };
  return svg("text", all, shown, shown !== text && tooltip(text));
}

const widest = (texts, limit) => Math.min(Math.ceil(most(texts.map(textWidth))), limit);

function line(points, stroke, attributes = {}, ...children) {
  const d = `M${points.map((point) => point.map(round)).join("L")}`;
  return svg("path", { d, stroke, fill: "none", ...attributes }, children);
}

const box = (x, y, width, height, fill, attributes = {}, ...children) =>
  svg(
    "rect",
    { x: round(x), y: round(y), width: round(width), height: round(height), fill, ...attributes },
    children,
  );

/** A circle, a square or a triangle. */
function marker(x, y, { colour, shape = 0, size = 4, ...attributes }, title) {
  const [r, d] = [round(size), round(2 * size)];
  const outline = [
    `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`,
    `m${-r},${-r}h${d}v${d}h${-d}z`,
    `m0,${-r - 1}l${r + 1},${d + 1}h${-2 * r - 2}z`,
  ][shape];
  const all = {
    d: `M${round(x)},${round(y)}${outline}`,
    fill: colour,
    stroke: "#fff",
    "stroke-width": 0.6,
  };
  return svg("path", { ...all, ...attributes }, title && tooltip(title));
}

function canvas(width, height) {
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };
  return svg(
    "svg",
    { ...size, "font-family": FONT, "font-size": 12, fill: INK },
    box(0, 0, width, height, "#fff"),
  );
}

/** Lays out a legend in rows from `left`. An entry without a colour is a heading. */
function legendRows(entries, left, right) {
  let [x, y] = [left, 9];
  const marks = entries.map(({ label: text, ...style }) => {
    const indent = style.colour ? 13 : 0;
    const width = indent + widest([text], right - left - indent);
    if (x > left && x + width > right) [x, y] = [left, y + 17];
    const mark = [
      style.colour && marker(x + 4, y, style),
      label(x + indent, y, text, { room: width - indent }),
    ];
    x += width + 14;
    return mark;
  });
  return { marks, height: entries.length ? y + 8 : 0 };
}

/** Round numbers between two ends. */
function ticksOf(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step =
    power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= count + 1e-9);
  const first = Math.ceil(low / step - 1e-9);
  return range(Math.floor(high / step + 1e-9) - first + 1).map((at) => (first + at) * step);
}

function logTicksOf(low, high, count) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const powers = range(last - first + 1).map((at) => 10 ** (first + at));
  const ticks = powers.flatMap((power) =>
    (high / low < 200 ? [1, 2, 5] : [1]).map((factor) => factor * power),
  );
  const inside = ticks.filter((tick) => tick >= low && tick <= high);
  if (inside.length < 2) return ticksOf(low, high, count);
  return inside.filter((_, at) => at % Math.ceil(inside.length / (count + 1)) === 0);
}

/**
 * A function from values to pixels, with `ticks`. An axis has `names`, which stand at 0, 1, …; or it
 * spans its `values`, perhaps `log`, with a margin except at the 0 of an axis that is `grounded`.
 */
function scale({ names, values, log, grounded }, from, to) {
  const warp = log ? Math.log : (value) => value;
  let [low, high] = names ? [-0.5, names.length - 0.5] : [least(values), most(values)].map(warp);
  if (!(high >= low)) [low, high] = [0, 0];
  if (grounded) low = 0;
  const margin = names ? 0 : 0.04 * (high - low) || 0.5;
  [low, high] = [grounded ? 0 : low - margin, high + margin];
  const place = (value) =>
    from + ((clamp(warp(value), low, high) - low) / (high - low)) * (to - from);
  const count = Math.max(3, Math.round(Math.abs(to - from) / (to > from ? 60 : 45)));
  const numbers = () =>
    log ? logTicksOf(Math.exp(low), Math.exp(high), count) : ticksOf(low, high, count);
  place.ticks =
    names?.map((name, at) => [at, name]) ?? numbers().map((tick) => [tick, tickText(tick)]);
  return place;
}

/** Axes with a `title` each, around a panel `height` high. At least `legendHeight` is
 * kept above it, and `aside` on its right. */
function chart({ width, height = 250, x, y, legend = [], legendHeight = 0, aside = 12 }) {
  const texts = (axis) => axis.ticks.map(([, text]) => text);
  const left = widest(texts(scale(y, height, 0)), 190) + (y.title ? 30 : 10);
  const [right, key] = [width - aside, legendRows(legend, y.names ? 0 : left, width)];
  const top = Math.max(key.height, legendHeight) + 10;
  const bottom = top + height;
  const [toX, toY] = [
    scale(x, left, right),
    y.names ? scale(y, top, bottom) : scale(y, bottom, top),
  ];
  const room = x.names ? (right - left) / x.names.length - 4 : Infinity;
  const slant = widest(texts(toX), 110) > room ? widest(texts(toX), 110) : 0;
  const end = bottom + 42 + 0.6 * slant;
  const root = canvas(width, Math.ceil(end));
  const add = (...marks) => root.append(replace(svg("g"), marks));

  for (const [value, text] of toX.ticks) {
    const how = slant ? { anchor: "end", turn: -40, room: slant } : { anchor: "middle" };
    add(
      line(
        [
          [toX(value), bottom],
          [toX(value), bottom + 4],
        ],
        SOFT,
      ),
      label(toX(value), bottom + 13, text, { ...how, fill: SOFT }),
    );
  }
  for (const [value, text] of toY.ticks) {
    const how = { anchor: "end", room: 190, fill: y.names ? INK : SOFT };
    add(
      line(
        [
          [left, toY(value)],
          [right, toY(value)],
        ],
        RULE,
      ),
      label(left - 7, toY(value), text, how),
    );
  }
  add(
    key.marks,
    line(
      [
        [left, bottom],
        [right, bottom],
      ],
      SOFT,
    ),
    label((left + right) / 2, end - 9, x.title, { anchor: "middle", room: right - left + 20 }),
    y.title &&
      label(8, (top + bottom) / 2, y.title, { anchor: "middle", turn: -90, room: height + 20 }),
  );
  return { root, add, x: toX, y: toY, left, right, top, bottom };
}

/** A colour scale from `low` to `high`, 120 wide, with its title on the right. */
function colourBar(x, y, { colours, low, high, title }) {
  const steps = range(24).map((at) => box(x + 5 * at, y, 5.4, 9, colours(at / 23)));
  const end = (offset, text, anchor) => label(x + offset, y + 18, text, { anchor, fill: SOFT });
  return [
    steps,
    end(0, low, "start"),
    end(120, high, "end"),
    label(x + 130, y + 4, title, { room: 330 }),
  ];
}

function download(root, name) {
  const text = new XMLSerializer().serializeToString(root);
  const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  const stem = name
    .replace(/[^\p{L}\p{N}+]+/gu, "-")
    .replace(/^[-+]+|-$/g, "")
    .slice(0, 80);
  html("a", { href, download: `${stem}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A plot with its title, caption and download. `subject` tells its file from others of its kind. */
function figure(root, { title, subject, caption }) {
  fill(root, { role: "img", "aria-label": printable(`${title}: ${subject}`) }, [...root.children]);
  const save = link("Download SVG", () => download(root, `${title} ${subject}`));
  return html(
    "figure",
    {},
    html("h3", {}, title, save),
    root,
    html("figcaption", { class: "caption" }, caption),
  );
}
