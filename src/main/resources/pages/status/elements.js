// Builds elements. Text always goes in as text, since names, labels and reasons come from users and peers.
/** @import { Content } from "./types.js" */
/** @typedef {Record<string, string | number | boolean>} Attributes */
import { number } from "./format.js";

const SVG = "http://www.w3.org/2000/svg";

/** The lists that the reader has asked to see in full. */
export const unfolded = new Set();

/** @type {(element: Element, attributes: Attributes, children: Content[]) => Element} */
function fill(element, attributes, children) {
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** @type {(tag: string, attributes: Attributes, ...children: Content[]) => Element} */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Content[]) => Element} */
export const svg = (tag, attributes, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);

/** @type {(...content: Content[]) => Element} */
export const note = (...content) => html("p", { class: "note" }, content);

/** @type {(...content: Content[]) => Element} */
export const small = (...content) => html("small", {}, content);

/** @type {(text: string, tone?: "good" | "busy" | "warning" | "fault" | "note") => Element} */
export const badge = (text, tone = "note") => html("span", { class: `badge ${tone}` }, text);

/**
 * A sentence of the broker's or the page's own, which has its commands between backticks.
 * @type {(text: string) => Content}
 */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));

/**
 * Keeps a line from breaking at the hyphen in a name.
 * @type {(text: string) => Content}
 */
export const wholeWords = (text) => text.split(/( )/).map((word) => (word.includes("-") ? html("span", { class: "word" }, word) : word));

/** @type {(title: string, ...content: Content[]) => Element} */
export const onRequest = (title, ...content) => html("details", { class: "more" }, html("summary", {}, title), content);

/**
 * Leaves out a name that has no value.
 * @type {(kind: "figures" | "facts", byName: Record<string, Content>) => Element}
 */
export function terms(kind, byName) {
  const given = Object.entries(byName).filter(([, value]) => value || value === 0);
  return html("dl", { class: kind }, given.map(([name, value]) => html("div", { "data-key": name }, html("dt", {}, name), html("dd", {}, value))));
}

/**
 * On a narrow screen each row becomes a block, whose cells show their headings.
 * @type {(headings: string[], rows: {key: string, cells: Content[]}[]) => Element}
 */
export function table(headings, rows) {
  const cell = (content, index) => html("td", { "data-heading": headings[index] }, html("div", {}, content));
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading)))),
    html("tbody", {}, rows.map(({ key, cells }) => html("tr", { "data-key": key }, cells.map(cell)))),
  );
}

/**
 * A line of columns, which opens to show the rest.
 * @type {(key: string, cells: Record<string, Content>, facts: Record<string, Content>) => Element}
 */
export function row(key, cells, facts) {
  const shown = Object.entries(cells).map(([name, content]) => html("span", { class: name }, content));
  return html("details", { class: "row", "data-key": key }, html("summary", {}, shown), terms("facts", facts));
}

/**
 * Draws the first few items, and a button for the rest.
 * @type {<T>(name: string, items: T[], few: number, draw: (shown: T[]) => Content) => Content}
 */
export function folded(name, items, few, draw) {
  const open = unfolded.has(name);
  const label = open ? "Show fewer" : `Show all ${number(items.length)}`;
  return [
    draw(open ? items : items.slice(0, few)),
    items.length > few && html("button", { type: "button", class: "link fold", "data-key": `fold ${name}`, "data-fold": name }, label),
  ];
}

/**
 * Whether a bar would show a part. Pages are whole, so a model leaves a sliver that is not worth a colour.
 * @type {(size: number, total: number) => boolean}
 */
export const isSeen = (size, total) => size > total / 1000;

/**
 * A bar of parts in a row, each named by its class.
 * @type {(total: number, parts: Record<string, number>) => Element}
 */
export function bar(total, parts) {
  const part = ([name, size]) => html("span", { class: name, style: `width: ${(100 * size) / total}%` });
  return html("span", { class: "bar", "aria-hidden": true }, Object.entries(parts).filter(([, size]) => isSeen(size, total)).map(part));
}

/** @type {(byClass: Record<string, string | false>) => Element} */
export function legend(byClass) {
  return html("p", { class: "legend" }, Object.entries(byClass).map(([name, text]) => text && html("span", { class: name }, text)));
}
