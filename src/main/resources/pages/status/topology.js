// Draws the nodes on a ring, with a curve for each link.
/** @import { Cluster, Content, Link, Member } from "./types.js" */
/** @typedef {{x: number, y: number}} Point */
import { html, legend, svg } from "./elements.js";

const WIDTH = 320;
const NODE_HEIGHT = 24;
const LONGEST_NAME = 12;
const LINK_SPACING = 22;
// With more, the boxes would overlap, and the table says it better.
const MAX_NODES = 10;

/** @type {(nodes: Member[]) => Map<string, Point>} */
function places(nodes) {
  const turn = (2 * Math.PI) / nodes.length;
  const start = nodes.length === 2 ? Math.PI : -Math.PI / 2;
  const radius = Math.max(70, 16 * nodes.length);
  return new Map(
    nodes.map(({ node }, index) => [node, { x: (WIDTH / 2 - 56) * Math.cos(start + index * turn), y: radius * Math.sin(start + index * turn) }]),
  );
}

/**
 * Links between the same two nodes bend away from each other.
 * @type {(siblings: Link[], at: Map<string, Point>) => Element[]}
 */
function curves(siblings, at) {
  const cabled = siblings.some(({ transport, state }) => transport === "rdma" && state === "up");
  const drawn = siblings.filter(({ transport, state }) => !(cabled && transport === "tcp" && state === "up"));
  return drawn.map((link, index) => {
    const [from, to] = [link.from, link.to].sort().map((name) => at.get(name));
    const bend = ((index - (drawn.length - 1) / 2) * LINK_SPACING) / Math.hypot(to.x - from.x, to.y - from.y);
    const x = (from.x + to.x) / 2 + bend * (from.y - to.y);
    const y = (from.y + to.y) / 2 + bend * (to.x - from.x);
    return svg(
      "path",
      { d: `M${from.x},${from.y} Q${x},${y} ${to.x},${to.y}`, class: link.transport, "data-state": link.state },
      svg("title", {}, `${link.from} – ${link.to}: ${link.transport.toUpperCase()}, ${link.state}`),
    );
  });
}

/** @type {(member: Member, at: Point) => Element} */
function box({ node, state }, { x, y }) {
  // Names tend to differ at the end.
  const shown = node.length > LONGEST_NAME ? `${node.slice(0, 5)}…${node.slice(6 - LONGEST_NAME)}` : node;
  const width = 18 + 7.2 * shown.length;
  return svg(
    "g",
    { "data-state": state },
    svg("title", {}, node),
    svg("rect", { x: x - width / 2, y: y - NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: 6 }),
    svg("text", { x, y }, shown),
  );
}

/** @type {(cluster: Cluster) => Content} */
export function drawTopology({ nodes, links }) {
  if (nodes.length > MAX_NODES) {
    return null;
  }
  const at = places(nodes);
  const heights = [...at.values()].map(({ y }) => y);
  const [top, bottom] = [Math.min(...heights) - NODE_HEIGHT, Math.max(...heights) + NODE_HEIGHT];
  const pairs = Map.groupBy(links, ({ from, to }) => [from, to].sort().join(" "));
  const paths = [...pairs.values()].flatMap((siblings) => curves(siblings, at));
  const has = (selector) => paths.some((path) => path.matches(selector));
  return html(
    "figure",
    { id: "topology" },
    svg(
      "svg",
      { viewBox: `${-WIDTH / 2} ${top} ${WIDTH} ${bottom - top}`, role: "img", "aria-label": "The nodes and their links" },
      paths,
      nodes.map((member) => box(member, at.get(member.node))),
    ),
    legend({ rdma: has(".rdma") && "RDMA", tcp: has(".tcp") && "TCP", broken: has(":not([data-state=up])") && "not up" }),
  );
}
