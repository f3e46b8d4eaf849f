// Asks the broker about the cluster every second, draws the answer, and says so when there is none.
/** @import { Cluster, Reply } from "./types.js" */
import { get, repeating, TokenNeeded } from "./api.js";
import { drawCache } from "./cache.js";
import { clusterOf } from "./cluster.js";
import { drawDetail, openDetail, refreshDetail } from "./detail.js";
import { badge, html, unfolded } from "./elements.js";
import { clockTime, duration } from "./format.js";
import { drawHealth, verdictOf } from "./health.js";
import { drawModels, modelsOf } from "./models.js";
import { problemsOf } from "./problems.js";
import { askForToken, isAskingForToken, onSignIn } from "./sign-in.js";
import { drawTransfers } from "./transfers.js";
import { update } from "./update.js";

// Longer than the broker waits for a peer's list.
const MODELS_TIMEOUT_MS = 20_000;

const main = document.querySelector("main");

/** @type {Cluster | null} */
let cluster = null;
let answeredAt = 0;
/** @type {Error | null} Why the last question had no answer. */
let failure = null;
/** @type {Reply | null} */
let listing = null;
/** @type {Error | null} */
let listingFailure = null;

function drawStaleness() {
  const since = cluster && `This page is out of date. It shows ${clockTime(answeredAt)}, ${duration(Date.now() - answeredAt)} ago. `;
  update("stale", failure && [since && html("strong", {}, since), `${failure.message} Check that it is running. The page keeps trying.`]);
  main.classList.toggle("stale", failure !== null);
}

function draw() {
  drawStaleness();
  main.hidden = cluster === null;
  if (cluster === null) {
    update("self", null);
    return;
  }
  const models = modelsOf(cluster, listing);
  const problems = problemsOf(cluster, models);
  const { tone, text } = failure ? { tone: "fault", text: "Out of date" } : verdictOf(cluster, problems);
  document.title = `${tone === "good" ? "" : `${text} · `}boltmem ${cluster.self}`;
  update("self", [html("span", {}, cluster.self), html("a", { href: "#" }, badge(tone === "good" ? "Well" : text, tone))]);
  update("health", drawHealth(cluster, models, problems));
  update("models", drawModels(cluster, listing, listingFailure));
  update("cache", drawCache(cluster));
  update("transfers", drawTransfers(cluster));
  drawDetail(cluster);
}

// On its own, since a frozen peer holds this answer up for longer than the other.
const refreshModels = repeating({
  pauseMs: 2000,
  wanted: () => cluster !== null && failure === null && !document.hidden,
  ask: () => get("models", MODELS_TIMEOUT_MS),
  take(answer) {
    [listing, listingFailure] = answer instanceof Error ? [listing, answer] : [answer, null];
    draw();
  },
});

const refresh = repeating({
  pauseMs: 1000,
  wanted: () => !isAskingForToken() && (cluster === null || !document.hidden),
  // One after the other, so that a wrong token is tried once.
  ask: async () => clusterOf(await get("overview"), await get("topology")),
  take(answer) {
    const wasCurrent = cluster !== null && failure === null;
    if (answer instanceof TokenNeeded) {
      [cluster, failure] = [null, null];
      askForToken(answer.message);
    } else if (answer instanceof Error) {
      failure = answer;
    } else if (location.hash === "#api") {
      location.replace("swagger-ui.html");
    } else {
      [cluster, failure, answeredAt] = [answer, null, Date.now()];
    }
    draw();
    if (!wasCurrent) {
      refreshModels();
    }
  },
});

main.addEventListener("click", ({ target }) => {
  const { fold, node } = target.dataset;
  if (fold) {
    unfolded[unfolded.has(fold) ? "delete" : "add"](fold);
    draw();
  } else if (node) {
    openDetail(node);
  }
});
document.addEventListener("visibilitychange", () => [refresh, refreshModels, refreshDetail].forEach((run) => run()));
onSignIn(refresh);
refresh();
