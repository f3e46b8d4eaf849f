// Joins what the nodes say into one picture, with each node and each link once.
/** @import { Cluster, Link, Member, Reply } from "./types.js" */
const WORST_LAST = ["up", "testing", "down", "rebootNeeded"];

/** @type {(link: Link) => string} */
export function keyOf({ from, to, transport, fromDevice = "", toDevice = "" }) {
  return [transport, ...[`${from} ${fromDevice}`, `${to} ${toDevice}`].sort()].join(" ");
}

/** @type {(member: Member) => Link[]} */
function linksOf({ node, summary }) {
  return summary.peers.flatMap((peer) =>
    peer.links.map(({ transport, state, reason, device, remoteDevice }) => ({
      from: node, to: peer.node, transport, state, reason, fromDevice: device, toDevice: remoteDevice,
    })),
  );
}

/** @type {(overview: Reply, topology: Reply) => Cluster} */
export function clusterOf(overview, topology) {
  const nodes = new Map(overview.nodes.map((member) => [member.node, member]));
  const answered = overview.nodes.filter((member) => member.summary);
  // Only its neighbours know of a node that is down, and why.
  for (const { node, state, reason } of answered.flatMap(({ summary }) => summary.peers)) {
    if (node !== null && state === "down" && (nodes.get(node)?.state ?? "down") === "down") {
      nodes.set(node, { node, state, reason });
    }
  }
  const links = new Map();
  // The topology has no reasons, but it has the links between nodes that gave no summary.
  const untold = topology.links.filter(({ from, to }) => !nodes.get(from)?.summary && !nodes.get(to)?.summary);
  for (const link of [...answered.flatMap(linksOf), ...untold]) {
    [link.from, link.to].filter((node) => !nodes.has(node)).forEach((node) => nodes.set(node, { node, state: "down" }));
    if (WORST_LAST.indexOf(link.state) > WORST_LAST.indexOf(links.get(keyOf(link))?.state)) {
      links.set(keyOf(link), link);
    }
  }
  const byName = (one, other) => one.node.localeCompare(other.node, "en", { numeric: true });
  return { self: overview.nodes[0].node, nodes: [...nodes.values()].sort(byName), answered: answered.sort(byName), links: [...links.values()] };
}

/** @type {(cluster: Cluster, node: string) => Link[]} */
export const linksAt = ({ links }, node) => links.filter(({ from, to }) => from === node || to === node);

/** @type {(link: Link, node: string) => string} */
export const otherEnd = ({ from, to }, node) => (from === node ? to : from);

/** @type {(summary: Reply) => boolean} */
export const isMac = ({ system }) => system.startsWith("Mac");
