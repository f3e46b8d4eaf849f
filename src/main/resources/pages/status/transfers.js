// The fourth question: what is moving now? A model moves as a broadcast, which gets one row and not one for each chunk.
/** @import { Cluster, Content, Reply } from "./types.js" */
import { badge, bar, folded, html, note, prose, row, small, wholeWords } from "./elements.js";
import { bytes, clockTime, duration, inWords, number, sum } from "./format.js";

/**
 * @typedef {object} Move A transfer or a broadcast.
 * @property {Reply} reply With the fields that both have, such as `id`, `bytesDone` and `startedAt`.
 * @property {string} state
 * @property {string} name
 * @property {string} route
 * @property {Reply[]} legs Those whose transport has been chosen: the transfer itself, or a broadcast's deliveries.
 * @property {Record<string, Content>} facts
 */

const TONES = { running: "busy", succeeded: "good", failed: "fault" };
const TRANSPORTS = { rdma: "RDMA", tcp: "TCP", local: "local" };
// Two nodes that have no RDMA link are meant to use TCP, so that needs no remark.
const FALLBACKS = { link_down: "RDMA was down", link_failed: "RDMA failed" };

/** @type {(node: string, transfers: Reply[]) => Move[]} */
function transferMoves(node, transfers) {
  // Those for one region take turns, and the list has the oldest first.
  const lanes = Map.groupBy(transfers.filter(({ state }) => state === "running"), ({ id, destinationId }) => destinationId ?? id);
  return transfers.map((reply) => {
    const { id, source, destination, destinationId } = reply;
    const from = reply.sourceName ?? source.region;
    const to = reply.destinationName ?? destination.region ?? destinationId ?? from;
    const first = reply.state === "running" && reply.bytesDone === 0 ? lanes.get(destinationId ?? id)[0].id : null;
    const queued = first !== null && first !== id;
    return {
      reply,
      state: queued ? "queued" : first === id ? "waiting" : reply.state,
      name: to === from ? from : `${from} → ${to}`,
      route: reply.route.join(" → "),
      legs: destinationId ? [reply] : [],
      facts: {
        From: `${from} on ${source.node}`,
        To: `${to} on ${destination.node}`,
        "Accepted by": node,
        "Queued behind": queued && html("code", {}, first),
      },
    };
  });
}

/** @type {(node: string, reply: Reply) => Move} */
function broadcastMove(node, reply) {
  const line = (each) => html("div", {}, `${each.node}, from ${each.from}: ${each.state}, ${bytes(each.bytesDone)}`);
  return {
    reply,
    state: reply.state === "running" && reply.bytesDone === 0 ? "waiting" : reply.state,
    name: reply.region,
    // Parents come first, so the first fetches from where it began.
    route: `${reply.nodes[0].from} → ${inWords(reply.nodes.map((each) => each.node), 3)}`,
    legs: reply.nodes.filter(({ transport }) => transport),
    facts: { Region: reply.region, To: reply.nodes.map(line), "Accepted by": node, "Already there": reply.bytesSkipped > 0 && bytes(reply.bytesSkipped) },
  };
}

/** @type {(move: Move) => Element} */
function moveRow({ reply, state, name, route, legs, facts }) {
  const { id, bytesDone, durationMs, error } = reply;
  const distinct = (value) => [...new Set(legs.map(value).filter(Boolean))];
  const done = bytesDone + (reply.bytesSkipped ?? 0);
  const hasRate = (state === "running" || state === "succeeded") && bytesDone > 0 && durationMs > 0;
  return row(
    id,
    {
      state: badge(state, TONES[state]),
      name,
      route: wholeWords(route),
      transport: [distinct(({ transport }) => TRANSPORTS[transport]).sort().join(", "), distinct(({ fallbackKind }) => FALLBACKS[fallbackKind]).map((why) => small(why))],
      size: state === "running" ? [bar(reply.bytes, { live: done }), `${bytes(done)} of ${bytes(reply.bytes)}`] : reply.bytes > 0 && bytes(reply.bytes),
      rate: hasRate && `${bytes((1000 * bytesDone) / durationMs)}/s`,
      started: clockTime(reply.startedAt),
      cause: state === "failed" && prose(error.detail),
    },
    {
      Id: html("code", {}, id),
      ...facts,
      Moved: `${bytes(bytesDone)} in ${duration(durationMs)}, with any time that it waited`,
      Error: error && [html("code", {}, error.code), " ", prose(error.detail)],
      "Why TCP": legs.some(({ fallbackReason }) => fallbackReason) && distinct(({ fallbackReason }) => fallbackReason).map((why) => html("div", {}, prose(why))),
    },
  );
}

/** @type {(name: string, heading: string, moves: Move[], few: number) => Content} */
function group(name, heading, moves, few) {
  const rows = folded(name, moves, few, (shown) => shown.map(moveRow));
  return moves.length > 0 && html("div", { id: name, "data-key": name }, html("h3", {}, heading), rows);
}

/** @type {(cluster: Cluster) => Content} */
export function drawTransfers({ answered }) {
  const all = answered.flatMap(({ node, summary }) => [
    ...summary.broadcasts.map((reply) => broadcastMove(node, reply)),
    ...transferMoves(node, summary.transfers.latest),
  ]);
  const inState = (...states) => all.filter(({ state }) => states.includes(state));
  const endOf = ({ reply }) => Date.parse(reply.startedAt) + reply.durationMs;
  const ended = (...states) => inState(...states).sort((one, other) => endOf(other) - endOf(one));
  const now = [...inState("running"), ...inState("waiting", "queued")];
  const unlisted = sum(answered, ({ summary: { transfers } }) => transfers.running - transfers.latest.filter(({ state }) => state === "running").length);
  return [
    now.length === 0 && note("Nothing is moving now."),
    group("moving", unlisted > 0 ? `Now, with ${number(unlisted)} newer ones not listed` : "Now", now, 8),
    group("failed", "Latest failures", ended("failed"), 3),
    group("ended", "Finished", ended("succeeded", "cancelled"), 5),
  ];
}
