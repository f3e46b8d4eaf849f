// The types that the page's files share. No browser loads this file. The API explorer describes each reply's fields.

/** @typedef {Node | string | number | null | undefined | false | Content[]} Content What goes into an element. */

/** @typedef {Record<string, any>} Reply A JSON object from the broker. */

/**
 * @typedef {object} Member A node of the cluster.
 * @property {string} node
 * @property {"up" | "older" | "silent" | "down"} state
 * @property {string} [reason]
 * @property {Reply} [summary] Only if it is up.
 */

/**
 * @typedef {object} Link One link, for both of its ends.
 * @property {string} from
 * @property {string} to
 * @property {"rdma" | "tcp"} transport
 * @property {"up" | "testing" | "down" | "rebootNeeded"} state
 * @property {string} [fromDevice]
 * @property {string} [toDevice]
 * @property {string} [reason]
 */

/**
 * @typedef {object} Cluster
 * @property {string} self The node that serves the page.
 * @property {Member[]} nodes
 * @property {(Member & {summary: Reply})[]} answered
 * @property {Link[]} links
 */

/**
 * @typedef {object} Problem
 * @property {"fault" | "warning" | "note"} level A cluster that has only notes is well.
 * @property {string} title
 * @property {string} remedy Commands and settings are between backticks.
 * @property {string[]} causes In the brokers' words.
 */

export {};
