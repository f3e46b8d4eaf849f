// Changes only what differs, so that a selection, the focus and an open row all outlast new figures.
/** @import { Content } from "./types.js" */
import { html } from "./elements.js";

/** @type {(node: Node) => string | undefined} */
const keyOf = (node) => node.dataset?.key;

/** @type {(old: Node, fresh: Node) => Node} */
function patch(old, fresh) {
  if (old.nodeType === old.TEXT_NODE) {
    if (old.data !== fresh.data) {
      old.data = fresh.data;
    }
    return old;
  }
  // Whether a row is open is the reader's choice.
  old.getAttributeNames().filter((name) => name !== "open" && !fresh.hasAttribute(name)).forEach((name) => old.removeAttribute(name));
  [...fresh.attributes].filter(({ name, value }) => old.getAttribute(name) !== value).forEach(({ name, value }) => old.setAttribute(name, value));
  patchChildren(old, fresh);
  return old;
}

/**
 * Pairs children by `data-key`, and those that have none by their order.
 * @type {(parent: Element, model: Element) => void}
 */
function patchChildren(parent, model) {
  const before = [...parent.childNodes];
  const byKey = Map.groupBy(before.toReversed(), keyOf);
  const after = [...model.childNodes].map((fresh) => {
    const old = byKey.get(keyOf(fresh))?.pop();
    return old?.nodeName === fresh.nodeName ? patch(old, fresh) : fresh;
  });
  const kept = new Set(after);
  before.filter((old) => !kept.has(old)).forEach((old) => old.remove());
  let next = parent.firstChild;
  for (const node of after) {
    if (node === next) {
      next = next.nextSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}

/** @type {(id: string, content: Content) => void} */
export function update(id, content) {
  patchChildren(document.getElementById(id), html("div", {}, content));
}
