// Asks the broker for its state every second, and for its token when it wants one.
import { authorization, forgetToken, rememberToken, token } from "../token.js";
import { SECTIONS } from "./sections.js";

const PERIOD_MS = 1000;
const TIMEOUT_MS = 5000;

const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);

class TokenNeeded extends Error {}

async function get(path) {
  const reply = await fetch(path, { headers: authorization(), signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = await reply.json();
  if (!reply.ok) {
    throw reply.status === 401 || reply.status === 403 ? new TokenNeeded(body.detail) : new Error(body.detail);
  }
  return body;
}

async function fetchStatus() {
  // Alone at first, so that a wrong token is tried once.
  const node = await get("node");
  const [topology, devices, cache, { peers }, { slabs }, { regions }, { holds }, running, recent] = await Promise.all(
    ["topology", "devices", "cache", "peers", "slabs", "regions?limit=200", "holds?limit=2000", "transfers?running=true&limit=50", "transfers?limit=10"].map(get),
  );
  return { node, topology, devices, cache, peers, slabs, regions, holds, running: running.transfers, recent: recent.transfers };
}

function showTrouble(text) {
  byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
}

function show(status) {
  document.title = `boltmem ${status.node.node}`;
  for (const [id, draw] of Object.entries(SECTIONS)) {
    // Drawing again would drop a selection before it is copied.
    if (getSelection().isCollapsed || !getSelection().containsNode(byId(id), true)) {
      byId(id).replaceChildren(...draw(status));
    }
  }
  showTrouble("");
  main.hidden = false;
  main.classList.remove("stale");
  byId("sign-out").hidden = !token();
}

function askForToken(why) {
  showTrouble(token() ? why : "");
  forgetToken();
  main.hidden = true;
  byId("sign-out").hidden = true;
  byId("sign-in").hidden = false;
  byId("token").focus();
}

async function refresh() {
  try {
    if (!document.hidden || main.hidden) {
      show(await fetchStatus());
    }
    if (location.hash === "#api") {
      location.replace("swagger-ui.html");
    }
  } catch (failure) {
    if (failure instanceof TokenNeeded) {
      askForToken(failure.message);
      return;
    }
    showTrouble(`The broker does not answer, so this page is out of date: ${failure.message}`);
    main.classList.add("stale");
  }
  setTimeout(refresh, PERIOD_MS);
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  rememberToken(byId("token").value.trim());
  byId("token").value = "";
  byId("sign-in").hidden = true;
  refresh();
});

byId("sign-out").addEventListener("click", () => {
  forgetToken();
  location.reload();
});

refresh();
