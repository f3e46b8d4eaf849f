// One node's regions, and who holds them.
/** @import { Content, Reply } from "./types.js" */
import { badge, folded, html, note, prose, row, small, table } from "./elements.js";
import { bytes, clockTime, duration, holderName, inWords, number, sum } from "./format.js";

// What a hold on the prefix cache's entries has in the place of a region's id.
const CACHE = "cache";

/** @type {(region: Reply, holds: Reply[]) => Element} */
function regionRow(region, holds) {
  const lines = (pairs) => pairs.length > 0 && pairs.map((line) => html("div", {}, line));
  return row(
    region.id,
    {
      state: region.failure === null ? badge(region.sealed ? "sealed" : "open") : badge("failed", "fault"),
      name: region.name ?? region.id,
      size: bytes(region.size),
      type: [region.dtype, region.shape?.join(" × ")].filter(Boolean).join(" "),
      holders: holds.length > 0 && `Held by ${inWords([...new Set(holds.map(holderName))], 3)}`,
      cause: region.failure,
    },
    {
      Id: html("code", {}, region.id),
      Name: region.name,
      Slab: html("code", {}, region.handle.slab),
      Signal: region.signal,
      Expires: region.expiresAt && clockTime(region.expiresAt),
      Failure: region.failure,
      Labels: lines(Object.entries(region.labels).map(([key, value]) => `${key}=${value}`)),
      Metal: region.registrations.metal?.device,
      "Not registered": lines(Object.entries(region.unavailable).map(([kind, why]) => [`${kind}: `, prose(why)])),
    },
  );
}

/** @type {(page: Reply, holds: Reply[], search: string) => Content} */
export function drawRegions({ regions }, holds, search) {
  if (regions.length === 0) {
    return note(search ? `No region here has “${search}” in its name.` : "None.");
  }
  const holdsOn = Map.groupBy(holds, ({ region }) => region);
  return regions.map((region) => regionRow(region, holdsOn.get(region.id) ?? []));
}

/** @type {(holds: Reply[]) => {key: string, size: number, cells: Content[]}} */
function holderRow(holds) {
  const pins = holds.filter(({ region }) => region === CACHE);
  const regions = [...new Map(holds.filter(({ region }) => region !== CACHE).map((hold) => [hold.region, hold])).values()];
  const names = (some) => inWords(some.map((hold) => hold.name ?? hold.region), 4);
  const [live, deleted] = [false, true].map((wanted) => regions.filter((hold) => hold.deleted === wanted));
  const size = sum([...regions, ...pins], (hold) => hold.bytes);
  return {
    key: holderName(holds[0]),
    size,
    cells: [
      holderName(holds[0]),
      bytes(size),
      [names(live), deleted.length > 0 && html("div", {}, badge("deleted", "warning"), " ", names(deleted)), pins.length > 0 && small("Entries of the cache")],
      duration(Math.max(...holds.map(({ ageMs }) => ageMs))),
    ],
  };
}

/** @type {(memory: Reply) => Content} */
export function drawHolds({ holds, holdCount }) {
  const rows = [...Map.groupBy(holds, holderName).values()].map(holderRow).sort((one, other) => other.size - one.size);
  return [
    rows.length > 0 ? folded("holders", rows, 10, (shown) => table(["Holder", "Size", "Regions", "For"], shown)) : note("None."),
    holdCount > holds.length && note(`This covers ${number(holds.length)} of ${number(holdCount)} holds: those on deleted regions, and then the oldest.`),
  ];
}
