// The detail of one node that the reader chooses. It is asked for only while it is open.
/** @import { Cluster, Reply } from "./types.js" */
import { get, repeating } from "./api.js";
import { drawDevices, drawLinks } from "./devices.js";
import { html, note, prose } from "./elements.js";
import { count } from "./format.js";
import { drawHolds, drawRegions } from "./regions.js";
import { drawSlabs } from "./slabs.js";
import { update } from "./update.js";

const PAGE_LENGTH = 25;

const [panel, chooser, search, order, previous, next] = ["detail", "node", "search", "order", "previous", "next"].map((id) => document.getElementById(id));

/** @type {Cluster | null} */
let cluster = null;
/** @type {Reply | Error | null} The chosen node's memory, and a page of its regions. */
let answer = null;
/** @type {string[]} The `after` of each page up to the one that is shown, but for the first. */
let cursors = [];

/** @returns {Promise<Reply>} */
async function ask() {
  const node = chooser.value;
  const text = search.value.trim();
  const query = new URLSearchParams({ node, order: order.value, limit: PAGE_LENGTH, after: cursors.at(-1) ?? "", ...(text && { search: text }) });
  const [memory, page] = await Promise.all([get(`overview/memory?${new URLSearchParams({ node })}`), get(`regions?${query}`)]);
  return { memory, page, text, number: cursors.length + 1 };
}

export const refreshDetail = repeating({
  pauseMs: 1000,
  wanted: () => panel.open && panel.checkVisibility() && !document.hidden,
  ask,
  take(latest) {
    answer = latest;
    drawDetail(cluster);
  },
});

/** @type {(latest: Cluster) => void} */
export function drawDetail(latest) {
  cluster = latest;
  const names = cluster.nodes.map(({ node }) => node);
  const chosen = names.includes(chooser.value) ? chooser.value : cluster.self;
  update("node", names.map((name) => html("option", { "data-key": name }, name)));
  if (chooser.value !== chosen) {
    chooser.value = chosen;
  }
  if (!panel.open) {
    return;
  }
  const { summary } = cluster.nodes.find(({ node }) => node === chosen);
  const ready = answer !== null && !(answer instanceof Error);
  const unknown = () => note(answer === null ? `Asking ${chosen}…` : "Not known.");
  const whyNot = answer instanceof Error ? note(prose(answer.message)) : unknown();
  update("regions", ready ? drawRegions(answer.page, answer.memory.holds, answer.text) : whyNot);
  update("place", ready && summary && `Page ${answer.number}. The node has ${count(summary.regions, "region")}.`);
  update("holds", ready ? drawHolds(answer.memory) : unknown());
  update("slabs", ready ? drawSlabs(answer.memory) : unknown());
  update("links", summary ? drawLinks(summary) : unknown());
  update("devices", summary ? drawDevices(summary) : unknown());
  previous.disabled = cursors.length === 0;
  next.disabled = !ready || answer.page.next === null || answer.number !== cursors.length + 1;
}

/** @type {(pages: string[]) => void} */
function turnTo(pages) {
  cursors = pages;
  drawDetail(cluster);
  refreshDetail();
}

function startAgain() {
  answer = null;
  turnTo([]);
}

/** @type {(node: string) => void} */
export function openDetail(node) {
  chooser.value = node;
  panel.open = true;
  startAgain();
  panel.scrollIntoView();
}

panel.addEventListener("toggle", startAgain);
chooser.addEventListener("change", startAgain);
search.addEventListener("input", () => turnTo([]));
order.addEventListener("change", () => turnTo([]));
previous.addEventListener("click", () => turnTo(cursors.slice(0, -1)));
next.addEventListener("click", () => turnTo([...cursors, answer.page.next]));
