// A map of each of one node's slabs.
/** @import { Content, Reply } from "./types.js" */
import { folded, html, legend, note, svg } from "./elements.js";
import { bytes, number } from "./format.js";

const MARKS = { L: "live", D: "draining" };

/** @type {(slab: Reply) => Element} */
function slabMap({ id, map, size, liveBytes, drainingBytes }) {
  const runs = [...map.matchAll(/L+|D+/g)].map((run) => svg("rect", { x: run.index, width: run[0].length, height: 1, class: MARKS[run[0][0]] }));
  const held = drainingBytes > 0 ? `, ${bytes(drainingBytes)} deleted but held` : "";
  return html(
    "figure",
    { "data-key": id },
    svg("svg", { viewBox: `0 0 ${map.length} 1`, preserveAspectRatio: "none", "aria-hidden": true }, runs),
    html("figcaption", {}, html("code", {}, id), `: ${bytes(liveBytes)} of ${bytes(size)} live${held}`),
  );
}

/** @type {(memory: Reply) => Content} */
export function drawSlabs({ slabs, slabCount }) {
  if (slabs.length === 0) {
    return note("None yet. The first region makes one.");
  }
  return [
    legend({ live: "live", draining: "deleted, but held", free: "free" }),
    folded("slabs", slabs, 6, (shown) => shown.map(slabMap)),
    slabCount > slabs.length && note(`These are the oldest ${number(slabs.length)} of ${number(slabCount)}.`),
  ];
}
