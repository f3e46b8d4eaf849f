// Draws the nodes on a ring, with a curve for each link.
import { svg } from "./elements.js";

const WIDTH = 560;
const NODE_HEIGHT = 28;
const LONGEST_NAME = 18;
const LINK_SPACING = 26;

function places(names, height) {
  const turn = (2 * Math.PI) / names.length;
  const start = names.length === 2 ? Math.PI : -Math.PI / 2;
  const spread = names.length === 1 ? 0 : 1;
  return new Map(
    names.map((name, index) => [
      name,
      {
        x: WIDTH / 2 + spread * (WIDTH / 2 - 90) * Math.cos(start + index * turn),
        y: height / 2 + spread * (height / 2 - NODE_HEIGHT) * Math.sin(start + index * turn),
      },
    ]),
  );
}

// Links between the same two nodes bend away from each other.
function curve(link, siblings, at) {
  const [from, to] = [link.from, link.to].sort().map((name) => at.get(name));
  const bend = ((siblings.indexOf(link) - (siblings.length - 1) / 2) * LINK_SPACING) / Math.hypot(to.x - from.x, to.y - from.y);
  const x = (from.x + to.x) / 2 + bend * (from.y - to.y);
  const y = (from.y + to.y) / 2 + bend * (to.x - from.x);
  return svg(
    "path",
    { d: `M${from.x},${from.y} Q${x},${y} ${to.x},${to.y}`, class: link.transport, "data-state": link.state },
    svg("title", {}, `${link.from} – ${link.to}: ${link.transport}, ${link.state}`),
  );
}

function box(name, { x, y }, role) {
  const shown = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
  const width = 24 + 8 * shown.length;
  return svg(
    "g",
    { class: role },
    svg("title", {}, name),
    svg("rect", { x: x - width / 2, y: y - NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: 6 }),
    svg("text", { x, y }, shown),
  );
}

export function drawTopology(self, reachable, links) {
  const names = [...new Set([...reachable, ...links.flatMap((link) => [link.from, link.to])])].sort();
  const height = names.length <= 2 ? 100 : Math.max(260, 22 * names.length);
  const at = places(names, height);
  const pairOf = (link) => [link.from, link.to].sort().join(" ");
  const roleOf = (name) => (name === self ? "self" : reachable.includes(name) ? "peer" : "lost");
  const lowest = Math.max(...[...at.values()].map(({ y }) => y));
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${names.length <= 2 ? height : lowest + NODE_HEIGHT}`, role: "img", "aria-label": "The nodes and their links" },
    links.map((link) => curve(link, links.filter((other) => pairOf(other) === pairOf(link)), at)),
    names.map((name) => box(name, at.get(name), roleOf(name))),
  );
}
