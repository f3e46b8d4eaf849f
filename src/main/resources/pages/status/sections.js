// Each section of the page, by its element's id, as a function of the broker's replies.
import { badge, bytes, duration, figures, html, note, svg, table } from "./elements.js";
import { drawTopology } from "./topology.js";

const SLAB_MARKS = { L: "live", D: "draining" };
const KINDS = { verbs: "RDMA", metal: "Metal", iosurface: "IOSurface" };
const MOST_HOLDERS_SHOWN = 4;
// What a hold on the prefix cache's entries has in the place of a region's id.
const CACHE = "cache";

// The topology forgets a neighbour that is down, and the list of peers does not.
function allLinks({ node, topology, peers }) {
  const joins = (link, peer) => [link.from, link.to].includes(node.node) && [link.from, link.to].includes(peer.node);
  const lost = peers
    .filter((peer) => peer.node !== null && !topology.links.some((link) => joins(link, peer)))
    .flatMap((peer) =>
      peer.links.map(({ transport, state, device, remoteDevice }) => ({
        from: node.node, to: peer.node, transport, state, fromDevice: device, toDevice: remoteDevice,
      })),
    );
  return [...topology.links, ...lost];
}

function summary({ node, peers }) {
  return figures({
    Memory: `${bytes(node.usedBytes)} of ${bytes(node.capacityBytes)}`,
    "Largest free": bytes(node.largestFreeBytes),
    Regions: node.regions,
    Holds: node.holds,
    Workers: node.workers,
    "Peers up": `${peers.filter((peer) => peer.state === "up").length} of ${peers.length}`,
    Version: node.version,
  });
}

function links(status) {
  const end = (name, device) => (device ? `${name} (${device})` : name);
  const rows = allLinks(status).map((link) => [
    end(link.from, link.fromDevice),
    end(link.to, link.toDevice),
    html("span", { class: `key ${link.transport}` }, link.transport),
    badge(link.state),
  ]);
  const why = status.node.peerPort === null ? "This node has no cluster secret, so no peers." : "No peer has connected.";
  return [table(["From", "To", "Transport", "State"], rows, why)];
}

function slabMap(slab) {
  const runs = [...slab.map.matchAll(/L+|D+/g)].map((run) =>
    svg("rect", { x: run.index, width: run[0].length, height: 1, class: SLAB_MARKS[run[0][0]] }),
  );
  const held = slab.drainingBytes > 0 ? `, ${bytes(slab.drainingBytes)} deleted but held` : "";
  return html(
    "figure",
    {},
    svg("svg", { viewBox: `0 0 ${slab.map.length} 1`, preserveAspectRatio: "none", "aria-hidden": true }, runs),
    html("figcaption", {}, html("code", {}, slab.id), `: ${bytes(slab.liveBytes)} of ${bytes(slab.size)} live${held}`),
  );
}

function unavailable({ devices, peers, regions }) {
  const rows = [
    ...Object.entries(devices.unavailable).map(([kind, reason]) => [KINDS[kind] ?? kind, reason]),
    ...(devices.verbs ?? []).map((port) => [port.device, port.reason]),
    ...peers.flatMap((peer) => [
      [peer.state === "up" ? `RDMA to ${peer.node}` : (peer.node ?? peer.address), peer.reason],
      ...peer.links.map((link) => [`${link.device ?? link.transport} to ${peer.node}`, link.reason]),
    ]),
    ...regions.flatMap((region) =>
      Object.entries(region.unavailable).map(([kind, reason]) => [`${KINDS[kind] ?? kind} for ${region.name ?? region.id}`, reason]),
    ),
  ];
  const isFirst = ([, reason], index) => reason && rows.findIndex((row) => row[1] === reason) === index;
  return [table(["What", "Why"], rows.filter(isFirst), "Every device and link is available.")];
}

const count = (number) => number.toLocaleString("en-US");

function cacheTier(entries, size, limit) {
  if (limit === 0) {
    return "off";
  }
  const text = ` ${bytes(size)} of ${bytes(limit)}, ${count(entries)} ${entries === 1 ? "entry" : "entries"}`;
  return [html("progress", { max: limit, value: size }), text];
}

function countTable(heading, byName) {
  const rows = Object.entries(byName).map(([name, number]) => [name.replaceAll("_", " "), count(number)]);
  return table([heading, ""], rows, `${heading}: none.`);
}

function prefixCache({ cache, holds }) {
  if (cache.limitBytes === 0) {
    return [note("It is off, since boltmem.cache.memory is 0.")];
  }
  const totals = figures({
    "Tokens saved": count(cache.tokensSaved),
    Lookups: count(cache.lookups),
    Memory: cacheTier(cache.entries, cache.bytes, cache.limitBytes),
    Disk: cacheTier(cache.diskEntries, cache.diskBytes, cache.diskLimitBytes),
    "Written to disk": bytes(cache.diskWrittenBytes),
  });
  const tables = [
    countTable("Entries hit, by source", cache.hits),
    countTable("Lookups cut short, by reason", cache.misses),
    countTable("Evictions, by reason", cache.evictions),
    countTable("Disk writes, by outcome", cache.diskWrites),
  ];
  const pins = holds.filter((hold) => hold.region === CACHE);
  const pinned = pins.length > 0 ? [note(`Entries are pinned by ${holders(pins)}.`)] : [];
  return [html("dl", {}, totals), html("div", { class: "counts" }, tables), ...pinned];
}

function transferRow(transfer, regions) {
  const rate = transfer.durationMs > 0 ? `${bytes((1000 * transfer.bytesDone) / transfer.durationMs)}/s` : "";
  return [
    badge(transfer.state),
    regions.find(({ id }) => id === transfer.source.region)?.name ?? transfer.source.region,
    transfer.route.join(" → "),
    transfer.transport,
    [html("progress", { max: Math.max(1, transfer.bytes), value: transfer.bytesDone }), ` ${bytes(transfer.bytes)}`],
    duration(transfer.durationMs),
    rate,
    transfer.error?.detail ?? transfer.fallbackReason ?? "",
  ];
}

function transfers({ running, recent, regions }) {
  const ended = recent.filter((transfer) => transfer.state !== "running");
  const stillRunning = running.filter((transfer) => !ended.some(({ id }) => id === transfer.id));
  const headings = ["State", "Region", "Route", "Transport", "Progress", "Time", "Rate", "Reason"];
  return [table(headings, [...stillRunning, ...ended].map((transfer) => transferRow(transfer, regions)), "None yet.")];
}

// A holder may have several holds on one region, of which the oldest comes first.
function holders(all) {
  const holds = all.filter((hold, index) => all.findIndex(({ holder }) => holder === hold.holder) === index);
  const name = (hold) => (hold.pid === null ? `${hold.kind} ${hold.holder}` : `worker pid ${hold.pid}`);
  const shown = holds.slice(0, MOST_HOLDERS_SHOWN).map((hold) => `${name(hold)} for ${duration(hold.ageMs)}`);
  return shown.join(", ") + (holds.length > shown.length ? ` and ${holds.length - shown.length} more` : "");
}

function regionTable({ node, regions, holds }) {
  const holdsOn = (id) => holds.filter((hold) => hold.region === id);
  const deleted = new Map(holds.filter((hold) => hold.deleted && hold.region !== CACHE).map((hold) => [hold.region, hold]));
  const deletedRows = [...deleted.values()].map((hold) => [
    hold.name ?? hold.region, badge("deleted"), bytes(hold.bytes), "", "", "", holders(holdsOn(hold.region)),
  ]);
  const liveRows = regions.map((region) => [
    region.name ?? region.id,
    region.failure === null ? badge(region.sealed ? "sealed" : "open") : [badge("failed"), ` ${region.failure}`],
    bytes(region.size),
    [region.dtype, region.shape?.join(" × ")].filter(Boolean).join(" "),
    region.signal,
    Object.entries(region.labels).map(([key, value]) => `${key}=${value}`).join(", "),
    holders(holdsOn(region.id)),
  ]);
  const cut = (shown, all, what) => (all > shown ? note(`These are the oldest ${shown} of ${all} ${what}.`) : null);
  return [
    table(["Name", "State", "Size", "Type", "Signal", "Labels", "Held by"], [...deletedRows, ...liveRows], "None."),
    cut(regions.length, node.regions, "regions"),
    cut(holds.length, node.holds, "holds"),
  ].filter(Boolean);
}

export const SECTIONS = {
  "node-name": ({ node }) => [node.node],
  summary,
  topology: (status) => [drawTopology(status.node.node, status.topology.nodes, allLinks(status))],
  links,
  slabs: ({ slabs }) => (slabs.length > 0 ? slabs.map(slabMap) : [note("None yet. The first region makes one.")]),
  unavailable,
  cache: prefixCache,
  transfers,
  regions: regionTable,
};
