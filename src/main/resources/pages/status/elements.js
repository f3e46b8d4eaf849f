// Builds elements. Text always goes in as text, since names, labels and reasons come from users and peers.
const SVG = "http://www.w3.org/2000/svg";
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

function fill(element, attributes, children) {
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return element;
}

export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS(SVG, tag), attributes, children);
}

export function note(text) {
  return html("p", { class: "note" }, text);
}

export function badge(state) {
  return html("span", { class: "badge", "data-state": state }, state);
}

export function figures(byName) {
  return Object.entries(byName).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

export function table(headings, rows, whenEmpty) {
  if (rows.length === 0) {
    return note(whenEmpty);
  }
  const row = (tag) => (cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, html("thead", {}, row("th")(headings)), html("tbody", {}, rows.map(row("td"))));
}

export function bytes(count) {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, count)) / 10));
  return `${Number((count / 1024 ** power).toFixed(1))}\u00a0${UNITS[power]}`;
}

export function duration(milliseconds) {
  const [size, unit] = [[3_600_000, "h"], [60_000, "min"], [1000, "s"]].find(([least]) => milliseconds >= least) ?? [1, "ms"];
  return `${Number((milliseconds / size).toFixed(1))}\u00a0${unit}`;
}
