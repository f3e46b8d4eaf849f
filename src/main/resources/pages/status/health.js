// The first question: is the cluster well, and if not, what is there to do?
/** @import { Cluster, Content, Member, Problem, Reply } from "./types.js" */
import { isMac, linksAt, otherEnd } from "./cluster.js";
import { badge, bar, folded, html, isSeen, legend, note, onRequest, prose, small, table, wholeWords } from "./elements.js";
import { bytes, count, duration, inWords, sum } from "./format.js";
import { drawTopology } from "./topology.js";

const PARTS = { model: "models", live: "other regions", draining: "deleted, but held", cached: "cache" };
const STATES = { up: ["up", "good"], older: ["up", "good"], silent: ["not answering", "warning"], down: ["down", "fault"] };

/** @type {(cluster: Cluster, problems: Problem[]) => {tone: string, text: string}} */
export function verdictOf({ nodes, self }, problems) {
  const pressing = problems.filter(({ level }) => level !== "note");
  if (pressing.length > 0) {
    return { tone: pressing[0].level, text: count(pressing.length, "problem") };
  }
  return { tone: "good", text: { 1: `${self} is well`, 2: "Both nodes are well" }[nodes.length] ?? `All ${nodes.length} nodes are well` };
}

/** @type {(cluster: Cluster, isWell: boolean) => string} */
function howJoined({ nodes, links }, isWell) {
  if (nodes.length === 1) {
    const transport = nodes[0].summary.ports.length > 0 ? "RDMA or TCP" : "TCP";
    const adding = nodes[0].summary.acceptsPeers ? "A broker with the same cluster secret can join it" : "To add a machine, run `boltmem init` here and `boltmem join` there";
    return `It has no peers, and would use ${transport} to reach them. ${adding}.`;
  }
  const up = nodes.filter(({ state }) => state === "up" || state === "older").length;
  const transports = [...new Set(links.filter(({ state }) => state === "up").map(({ transport }) => transport.toUpperCase()))].sort();
  const joined = up > 1 && transports.length > 0 ? `They are joined by ${inWords(transports)}.` : "";
  return isWell ? joined : `${up} of ${nodes.length} nodes ${up === 1 ? "is" : "are"} up. ${joined}`;
}

/** @type {(problem: Problem) => Element} */
function problemItem({ level, title, remedy, causes }) {
  return html(
    "li",
    { class: level, "data-key": title },
    html("strong", {}, title),
    html("p", {}, prose(remedy)),
    causes.length > 0 && onRequest("Cause", causes.map((cause) => note(prose(cause)))),
  );
}

/** @type {(member: Member, self: string) => Content} */
function nameCell({ node, state, summary }, self) {
  const name = html("button", { type: "button", class: "link", "data-node": node, title: "Show its regions, holds and slabs" }, node);
  const facts = summary
    ? [isMac(summary) ? "macOS" : summary.system, summary.version, `up ${duration(Date.parse(summary.time) - Date.parse(summary.startedAt))}`]
    : [state === "older" && "an earlier release"];
  return [
    name,
    " ",
    badge(...STATES[state]),
    node === self && [" ", badge("this page")],
    small(facts.filter(Boolean).join(" · ")),
    summary?.gpu && small(`Metal on ${summary.gpu}`),
  ];
}

/** @type {(summary: Reply, models: Reply[]) => Record<string, number>} */
function memoryParts({ usedBytes, drainingBytes, cache }, models) {
  const live = usedBytes - drainingBytes;
  // The two come from separate answers, so a model may be counted that has gone.
  const model = Math.min(live, sum(models, (each) => each.bytes));
  return { model, live: live - model, draining: drainingBytes, cached: cache.bytes };
}

/** @type {(summary: Reply, parts: Record<string, number>) => Content} */
function memoryCell({ capacityBytes, usedBytes, cache }, parts) {
  return [bar(capacityBytes, parts), `${bytes(usedBytes)} of ${bytes(capacityBytes)}`, cache.bytes > 0 && small(`and ${bytes(cache.bytes)} of cache`)];
}

/** @type {(cluster: Cluster, node: string) => Content} */
function linksCell(cluster, node) {
  const up = linksAt(cluster, node).filter(({ state }) => state === "up");
  const over = (transport) => new Set(up.filter((link) => link.transport === transport).map((link) => otherEnd(link, node)));
  const rdma = over("rdma");
  const tcp = [...over("tcp")].filter((peer) => !rdma.has(peer));
  const line = (name, peers) => peers.length > 0 && html("div", {}, wholeWords(`${name} to ${peers.length > 3 ? `${peers.length} nodes` : inWords(peers.sort())}`));
  return up.length > 0 ? [line("RDMA", [...rdma]), line("TCP", tcp)] : "None";
}

/** @type {(summary: Reply) => Content} */
function keeperCell({ restart }) {
  if (!restart) {
    return ["Off", small("A restart loses models")];
  }
  return restart.keeperPid === null ? badge("starting", "warning") : ["On", small("A restart keeps models")];
}

/** @type {(cluster: Cluster, models: Reply[]) => Content} */
function nodeTable(cluster, models) {
  const modelsOn = Map.groupBy(models, ({ node }) => node);
  const parts = new Map(cluster.answered.map(({ node, summary }) => [node, memoryParts(summary, modelsOn.get(node) ?? [])]));
  const isDrawn = (part) => cluster.answered.some(({ node, summary }) => isSeen(parts.get(node)[part], summary.capacityBytes));
  const row = (member) => ({
    key: member.node,
    cells: [
      nameCell(member, cluster.self),
      member.summary && memoryCell(member.summary, parts.get(member.node)),
      linksCell(cluster, member.node),
      member.summary && keeperCell(member.summary),
    ],
  });
  return [
    folded("nodes", cluster.nodes, 16, (shown) => table(["Node", "Memory", "Links", "Keeper"], shown.map(row))),
    legend(Object.fromEntries(Object.entries(PARTS).filter(([part]) => isDrawn(part)))),
  ];
}

/** @type {(cluster: Cluster, models: Reply[], problems: Problem[]) => Content} */
export function drawHealth(cluster, models, problems) {
  const { tone, text } = verdictOf(cluster, problems);
  return [
    html("h2", { id: "verdict", class: tone }, text),
    html("p", { id: "joined", class: "note" }, prose(howJoined(cluster, tone === "good"))),
    html("div", {}, folded("problems", problems, 8, (shown) => html("ul", { id: "problems" }, shown.map(problemItem)))),
    html("div", { class: "beside" }, html("div", { id: "nodes" }, nodeTable(cluster, models)), cluster.nodes.length > 1 && drawTopology(cluster)),
  ];
}
