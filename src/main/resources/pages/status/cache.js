// The third question: what is the prefix cache saving?
/** @import { Cluster, Content, Reply } from "./types.js" */
import { bar, folded, html, note, onRequest, prose, small, table, terms } from "./elements.js";
import { bytes, count, number, sum } from "./format.js";

const COUNTS = {
  misses: ["Why lookups ended early", {
    absent: "The rest of the prompt was new",
    peer_silent: "A peer did not answer in time",
    fetch_failed: "A fetch from a peer failed",
    timeout: "Time ran out",
    no_room: "There was no room",
    damaged: "A file was damaged",
    off: "The cache is off",
  }],
  evictions: ["Why entries were evicted", {
    full: "The cache was full",
    regions: "Regions needed the memory",
    low_memory: "The machine was short of memory",
    disk_full: "The disk's limit was reached",
  }],
  diskWrites: ["Writes to disk", { written: "Written", failed: "Failed", over_budget: "Over the day's budget", skipped: "Skipped" }],
};

/** @type {(caches: Reply[], field: string) => [string, number][]} */
function totals(caches, field) {
  const byName = Map.groupBy(caches.flatMap((cache) => Object.entries(cache[field])), ([name]) => name);
  return [...byName].map(([name, entries]) => [name, sum(entries, ([, value]) => value)]);
}

/** @type {(entries: number, size: number, limit: number) => Content} */
function tier(entries, size, limit) {
  return limit === 0 ? "Off" : [bar(limit, { cached: size }), `${bytes(size)} of ${bytes(limit)}, ${count(entries, "entry", "entries")}`];
}

/** @type {(cache: Reply) => {key: string, cells: Content[]}} */
function nodeRow(cache) {
  return {
    key: cache.node,
    cells: [
      cache.node,
      number(cache.tokensSaved),
      tier(cache.entries, cache.bytes, cache.limitBytes),
      [tier(cache.diskEntries, cache.diskBytes, cache.diskLimitBytes), cache.diskWrittenBytes > 0 && small(`${bytes(cache.diskWrittenBytes)} written`)],
    ],
  };
}

/** @type {(caches: Reply[]) => Content} */
function reasons(caches) {
  return Object.entries(COUNTS).map(([field, [heading, words]]) => {
    const counted = totals(caches, field).filter(([, value]) => value > 0);
    const facts = Object.fromEntries(counted.map(([name, value]) => [words[name] ?? name, number(value)]));
    return html("div", {}, html("h3", {}, heading), counted.length > 0 ? terms("facts", facts) : note("None."));
  });
}

/** @type {(cluster: Cluster) => Content} */
export function drawCache({ answered }) {
  const caches = answered.map(({ summary }) => summary.cache);
  const total = (field) => sum(caches, (cache) => cache[field]);
  if (total("limitBytes") === 0) {
    return note(prose("It is off, since `boltmem.cache.memory` is 0."));
  }
  if (total("lookups") + total("entries") + total("diskEntries") === 0) {
    return note(prose("Nothing yet. A prompt that `boltmem-mlx-server` has computed is kept here, so that no node computes it again."));
  }
  const hits = Object.fromEntries(totals(caches, "hits"));
  return [
    terms("figures", {
      "Tokens not computed again": number(total("tokensSaved")),
      Lookups: number(total("lookups")),
      "Entries found in memory": number(hits.memory),
      "Found on disk": total("diskLimitBytes") > 0 && number(hits.disk),
      "Found on a peer": (caches.length > 1 || hits.peer > 0) && number(hits.peer),
    }),
    html("div", {}, folded("caches", caches, 6, (shown) => table(["Node", "Tokens saved", "In memory", "On disk"], shown.map(nodeRow)))),
    onRequest("Why it does not save more", html("div", { class: "counts" }, reasons(caches)), note("Each node counts from its broker's start.")),
  ];
}
