// Builds elements. Strings only ever become text nodes or attribute values, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  return replace(element, children);
}

/** Sets an element's children. Arrays are flattened, and false, undefined and "" left out. */
function replace(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

/** An attribute whose value is a function is a listener. */
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const byId = (id) => document.getElementById(id);
const note = (...text) => html("p", { class: "note" }, text);
const notice = (...text) => html("p", { class: "notice" }, text);
const link = (text, click) => html("button", { class: "link", click }, text);
const button = (text, click) => html("button", { class: "button", click }, text);
const controls = (...children) => html("div", { class: "controls" }, children);
const sideBySide = (...figures) => html("div", { class: "figures" }, figures);
const dot = (colour) => html("span", { class: "dot", style: `background:${colour}` });

/** A labelled menu, which passes the position of the chosen name. One name needs no menu. */
function menu(label, names, chosen, choose) {
  const options = names.map((name, at) => html("option", { selected: at === chosen }, name));
  const select = html(
    "select",
    { "aria-label": label, change: () => choose(select.selectedIndex) },
    options,
  );
  return names.length > 1 && html("label", {}, `${label} `, select);
}

function grid(heads, rows, attributes = {}) {
  const body = html(
    "tbody",
    {},
    rows.map((cells) => html("tr", {}, cells)),
  );
  const table = html("table", attributes, html("thead", {}, html("tr", {}, heads)), body);
  return html("div", { class: "scroll" }, table);
}

/** A disclosure whose content is built when it is first opened. */
function folded(title, build) {
  const details = html("details", {}, html("summary", {}, title));
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

/** The first few items, and the rest on request. */
function shortList(items, shown) {
  const list = (some) =>
    html(
      "ul",
      {},
      some.map((item) => html("li", {}, item)),
    );
  if (items.length <= shown + 1) return list(items);
  return [
    list(items.slice(0, shown)),
    folded(`${items.length - shown} more`, () => list(items.slice(shown))),
  ];
}

/** Redraws a section, and keeps the keyboard on the control that was just used. */
function redraw(id, ...children) {
  const name = (control) => control.getAttribute("aria-label") ?? control.textContent;
  const used = byId(id).contains(document.activeElement) && name(document.activeElement);
  const all = replace(byId(id), children).querySelectorAll("select, button");
  Array.from(all)
    .find((control) => name(control) === used)
    ?.focus({ preventScroll: true });
}

function goTo(id) {
  byId(id).focus({ preventScroll: true });
  byId(id).scrollIntoView();
}
