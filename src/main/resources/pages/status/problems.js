// Decides what is wrong with the cluster, and what to do about it. What a machine never had, such as Metal on Linux, is not wrong.
/** @import { Cluster, Member, Problem, Reply } from "./types.js" */
import { isMac, linksAt } from "./cluster.js";
import { bytes, count, inWords } from "./format.js";

const LEVELS = ["fault", "warning", "note"];
// These three are the alerts' too.
const RECENT_MS = 600_000;
const NEARLY_FULL = 0.9;
const MUCH_HELD = 0.1;

/** @type {(level: Problem["level"], title: string, remedy: string, ...causes: (string | null | undefined)[]) => Problem} */
const problem = (level, title, remedy, ...causes) => ({ level, title, remedy, causes: [...new Set(causes.filter(Boolean))] });

/** @type {(member: Member) => Problem | false} */
function absence({ node, state, reason }) {
  switch (state) {
    case "down":
      return problem(
        "fault",
        `${node} is down`,
        `Check that the machine is awake and that its broker runs. It rejoins by itself. If it is gone for good, run \`boltmem peers forget ${node}\`.`,
        reason,
      );
    case "silent":
      return problem("warning", `${node} is not answering`, "It may be busy or falling asleep. If this lasts, read its broker's log.", reason);
    case "older":
      return problem("note", `${node} runs an earlier release`, "It works as a peer. Upgrade it to see its memory, models and transfers here.");
    default:
      return false;
  }
}

/** @type {(cluster: Cluster) => Problem[]} */
function brokenLinks({ nodes, answered, links }) {
  // A node or a port that is out has its own entry, which explains its links.
  const present = new Set(nodes.filter(({ state }) => state === "up" || state === "older").map(({ node }) => node));
  const stopped = new Set(
    answered.flatMap(({ node, summary }) => summary.ports.filter(({ state }) => state === "rebootNeeded").map(({ device }) => `${node} ${device}`)),
  );
  const counts = (node, device) => present.has(node) && !stopped.has(`${node} ${device}`);
  return links
    .filter((link) => link.state !== "up" && counts(link.from, link.fromDevice) && counts(link.to, link.toDevice))
    .map(({ from, to, transport, fromDevice, toDevice, state, reason }) => {
      if (transport === "tcp") {
        const title = `The TCP link between ${inWords([from, to].sort())} is down`;
        return problem("warning", title, "It is tried again by itself. If this lasts, check the network between them.", reason);
      }
      const ends = inWords([`${from} (${fromDevice})`, `${to} (${toDevice})`].sort());
      return problem(
        "warning",
        `The RDMA link between ${ends} is ${state === "testing" ? "being tested" : "down"}`,
        "Transfers go on by another link, which may be slower. It is tried again by itself. If this lasts, check the cable, and run `boltmem doctor` at both ends.",
        reason,
      );
    });
}

/** @type {(node: string, summary: Reply) => (Problem | false)[]} */
function unreachedAddresses(node, { peers }) {
  const unreached = peers.filter((peer) => peer.node === null);
  return [
    unreached.length > 0 &&
      problem(
        "fault",
        `${node} cannot reach ${inWords(unreached.map(({ address }) => address))}`,
        "Start a broker there with the same cluster secret, or correct `boltmem.peers`. Each address is tried again by itself.",
        ...unreached.map(({ address, reason }) => `${address}: ${reason}`),
      ),
  ];
}

/** @type {(node: string, summary: Reply, cluster: Cluster) => (Problem | false)[]} */
function devices(node, summary, cluster) {
  const cables = linksAt(cluster, node).filter(({ transport }) => transport === "rdma");
  const hasLink = (device) => cables.some((link) => (link.from === node ? link.fromDevice : link.toDevice) === device);
  // A port that is down and has had no link is an empty socket.
  const ports = summary.ports.map(({ device, state, reason }) => {
    if (state === "rebootNeeded") {
      const remedy = `Transfers go on without it. Mend the cause and restart the broker on ${node}. If that does not help, reboot the machine.`;
      return problem("fault", `The RDMA port ${device} of ${node} has stopped, and may need a reboot`, remedy, reason);
    }
    const trouble = { noAddress: "has no address", restarting: "is restarting" }[state];
    const remedy = `Transfers go on without it. Run \`boltmem doctor\` on ${node}.`;
    return Boolean(trouble) && !hasLink(device) && problem("warning", `The RDMA port ${device} of ${node} ${trouble}`, remedy, reason);
  });
  if (!isMac(summary)) {
    return ports;
  }
  const macs = new Set(cluster.answered.filter((member) => isMac(member.summary)).map((member) => member.node));
  const macPeers = summary.peers.filter((peer) => macs.has(peer.node));
  return [
    ...ports,
    !summary.gpu && problem("warning", `${node} cannot use Metal`, `Run \`boltmem doctor\` on ${node}.`, summary.unavailable.metal),
    cables.length === 0 &&
      macPeers.length > 0 &&
      problem(
        "note",
        `${node} reaches other Macs over TCP only`,
        `If a Thunderbolt 5 cable joins them, \`boltmem doctor\` on ${node} says what RDMA still needs.`,
        ...macPeers.map(({ reason }) => reason),
      ),
  ];
}

/** @type {(node: string, summary: Reply) => (Problem | false)[]} */
function memory(node, { socketProblem, usedBytes, drainingBytes, capacityBytes, cache }) {
  return [
    Boolean(socketProblem) &&
      problem("fault", `New programs on ${node} cannot share its memory`, "Clear the path of `boltmem.socket`. The broker keeps trying to use it.", socketProblem),
    usedBytes > NEARLY_FULL * capacityBytes &&
      problem(
        "warning",
        `${node} is nearly full`,
        `${bytes(capacityBytes - usedBytes)} is left. Before you load more, unload a model with \`boltmem rm\`, or raise \`boltmem.capacity\`.`,
      ),
    drainingBytes > MUCH_HELD * capacityBytes &&
      problem(
        "note",
        `Deleted regions still take memory on ${node}`,
        `${bytes(drainingBytes)} comes back when the programs that use them let go or end. The node's detail names them.`,
      ),
    cache.diskWrites.failed > 0 &&
      problem(
        "note",
        `The cache on ${node} has failed to write to its disk`,
        `${count(cache.diskWrites.failed, "write")} failed since the broker started. Check the free space under \`boltmem.data-dir\`, and the broker's log.`,
      ),
  ];
}

/** @type {(node: string, summary: Reply) => (Problem | false)[]} */
function keeper(node, { restart }) {
  if (!restart) {
    return [];
  }
  return [
    restart.keeperPid === null &&
      problem("warning", `The keeper of ${node} is not running`, "The broker is starting another. Do not restart it until then, or its models are lost."),
    restart.problem !== null &&
      problem("warning", `${node} has lost regions in a restart, or will in the next`, "Load any model that is missing again.", restart.problem),
    restart.awaitedPids.length > 0 &&
      problem(
        "note",
        `${node} awaits programs from before its restart`,
        `Memory that they may use is not freed until they reconnect or end. Their pids: ${inWords(restart.awaitedPids.map(String), 10)}.`,
      ),
  ];
}

/** @type {(cluster: Cluster) => Problem | false} */
function failedTransfers({ answered }) {
  // Each by its own node's clock.
  const failed = answered.flatMap(({ summary }) =>
    [...summary.transfers.latest, ...summary.broadcasts].filter(
      ({ state, startedAt, durationMs }) => state === "failed" && Date.parse(summary.time) - Date.parse(startedAt) - durationMs < RECENT_MS,
    ),
  );
  const title = `${failed.length === 1 ? "A transfer" : "Transfers"} failed in the last 10 minutes`;
  return failed.length > 0 && problem("warning", title, "The cause is below, under Transfers. Once it is mended, send again. This notice goes by itself.");
}

/** @type {(model: Reply) => Problem | false} */
function incompleteModel({ name, node, state }) {
  const remedy = `Load or push it again, or free its memory with \`boltmem rm ${name}\` on ${node}.`;
  return state === "partial" && problem("warning", `Only a part of ${name} is on ${node}`, remedy);
}

/**
 * The worst come first.
 * @type {(cluster: Cluster, models: Reply[]) => Problem[]}
 */
export function problemsOf(cluster, models) {
  return [
    ...cluster.nodes.map(absence),
    ...cluster.answered.flatMap(({ node, summary }) => [unreachedAddresses, devices, memory, keeper].flatMap((check) => check(node, summary, cluster))),
    ...brokenLinks(cluster),
    ...models.map(incompleteModel),
    failedTransfers(cluster),
  ]
    .filter(Boolean)
    .sort((one, other) => LEVELS.indexOf(one.level) - LEVELS.indexOf(other.level));
}
