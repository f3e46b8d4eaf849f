// Puts numbers, times and lists into words.
/** @import { Reply } from "./types.js" */
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
const SPANS = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]];
const LISTS = new Intl.ListFormat("en-GB");
const NUMBERS = new Intl.NumberFormat("en-US");
const TIMES = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAYS = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

/** @type {(value: number) => number} */
const rounded = (value) => Number(value.toFixed(value < 10 ? 1 : 0));

/** @type {(size: number) => string} */
export function bytes(size) {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return `${rounded(size / 1024 ** power)}\u00a0${UNITS[power]}`;
}

/** @type {(milliseconds: number) => string} */
export function duration(milliseconds) {
  const [size, unit] = SPANS.find(([least]) => milliseconds >= least) ?? [1, "ms"];
  return `${rounded(milliseconds / size)}\u00a0${unit}`;
}

/** @type {(value: number) => string} */
export const number = (value) => NUMBERS.format(value);

/** @type {(value: number, one: string, many?: string) => string} */
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

/**
 * In the reader's time zone, and with the day unless that is today.
 * @param {string | number} instant
 */
export function clockTime(instant) {
  const date = new Date(instant);
  return (date.toDateString() === new Date().toDateString() ? "" : `${DAYS.format(date)} `) + TIMES.format(date);
}

/** @type {(items: string[], most?: number) => string} */
export function inWords(items, most = Infinity) {
  return LISTS.format(items.length > most ? [...items.slice(0, most - 1), `${items.length - most + 1} more`] : items);
}

/** @type {(hold: Reply) => string} */
export function holderName(hold) {
  return hold.pid === null ? `${hold.kind} ${hold.holder}` : `${hold.process ?? "a process"} (pid\u00a0${hold.pid})`;
}

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
