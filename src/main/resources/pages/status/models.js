// The second question: which models are where, and who uses them?
/** @import { Cluster, Content, Reply } from "./types.js" */
import { badge, folded, html, note, small } from "./elements.js";
import { bytes, duration, holderName, inWords } from "./format.js";

const STATES = { whole: ["in memory", "good"], arriving: ["arriving", "busy"], partial: ["incomplete", "warning"] };
const EXAMPLE = "HuggingFaceTB/SmolLM2-135M-Instruct";
const MAX_USERS_SHOWN = 4;

/** @type {(allAnswered: boolean) => Content} */
function firstSteps(allAnswered) {
  const none = allAnswered ? "No model is loaded." : "The nodes that answered have no model.";
  return [
    html("p", {}, `${none} Load one, and every program on this machine can share it, and other nodes can fetch it. To try a small one:`),
    html("pre", {}, [`hf download ${EXAMPLE}`, `boltmem load ${EXAMPLE}`, `boltmem-mlx-server --model ${EXAMPLE}`].map((line) => html("code", {}, line))),
  ];
}

/** @type {(copy: Reply, uses: Reply[] | null) => Element} */
function copyItem({ name, node, state, bytes: size, preparedFor }, uses) {
  const user = ({ hold }) => html("div", {}, holderName(hold), html("span", { class: "note" }, ` for ${duration(hold.ageMs)}`));
  const users = uses?.length
    ? [uses.slice(0, MAX_USERS_SHOWN).map(user), uses.length > MAX_USERS_SHOWN && small(`and ${uses.length - MAX_USERS_SHOWN} more`)]
    : html("span", { class: "note" }, uses ? "Not in use" : "Its users are not known");
  return html(
    "li",
    { "data-key": `${node} ${name}` },
    html("span", { class: "node" }, node),
    html("span", {}, badge(...(STATES[state] ?? [state]))),
    html("span", { class: "size" }, bytes(size)),
    html("div", { class: "users" }, users, preparedFor && small(`Prepared for ${preparedFor}`)),
  );
}

/**
 * Between two of a broadcast's parts, the broker lists a model as partial, though nothing is wrong.
 * @type {(cluster: Cluster, listing: Reply | null) => Reply[]}
 */
export function modelsOf({ answered }, listing) {
  const running = answered.flatMap(({ summary }) => summary.broadcasts).filter(({ state }) => state === "running");
  const coming = new Set(running.flatMap(({ region, nodes }) => nodes.map(({ node }) => `${node} ${region}`)));
  return (listing?.models ?? []).map((model) =>
    model.state === "partial" && coming.has(`${model.node} ${model.name}`) ? { ...model, state: "arriving" } : model,
  );
}

/** @type {(cluster: Cluster, listing: Reply | null, failure: Error | null) => Content} */
export function drawModels(cluster, listing, failure) {
  if (listing === null) {
    return note(failure ? `The models cannot be listed. ${failure.message}` : "Asking the nodes…");
  }
  const usesOn = new Map(cluster.answered.map(({ node, summary }) => [node, Map.groupBy(summary.modelUses, ({ model }) => model)]));
  const usesOf = ({ node, name }) => (usesOn.has(node) ? (usesOn.get(node).get(name) ?? []) : null);
  const unknown = listing.unanswered.map(({ node }) => node);
  // A copy that an engine has prepared goes by its original's name.
  const models = [...Map.groupBy(modelsOf(cluster, listing), ({ name, preparedFrom }) => preparedFrom ?? name)].sort(([one], [other]) => one.localeCompare(other));
  const article = ([name, copies]) => {
    const source = copies.find((copy) => copy.source)?.source;
    const has = new Set([...unknown, ...copies.map(({ node }) => node)]);
    const without = cluster.answered.map(({ node }) => node).filter((node) => !has.has(node));
    const inOrder = copies.toSorted((one, other) => one.node.localeCompare(other.node, "en", { numeric: true }));
    return html(
      "article",
      { "data-key": name },
      html("div", {}, html("h3", {}, name), source && small(`From ${source}`), without.length > 0 && small(`Not on ${inWords(without, 4)}`)),
      html("ul", {}, inOrder.map((copy) => copyItem(copy, usesOf(copy)))),
    );
  };
  return [
    failure && html("p", { "data-key": "out of date" }, badge("out of date", "fault"), ` ${failure.message}`),
    models.length > 0 ? folded("models", models, 10, (shown) => shown.map(article)) : firstSteps(unknown.length === 0),
    unknown.length > 0 && note(`The models of ${inWords(unknown)} are not known.`),
  ];
}
