// One node's links, devices and keeper, with the reason for whatever it lacks.
/** @import { Content, Reply } from "./types.js" */
import { badge, note, prose, small, table, terms } from "./elements.js";
import { count } from "./format.js";

const STATES = {
  up: ["up", "good"],
  ready: ["ready", "good"],
  noAddress: ["no address", "warning"],
  rebootNeeded: ["reboot needed", "fault"],
};

/** @type {(state: string, otherwise: "warning" | "note") => Element} */
const stateBadge = (state, otherwise) => badge(...(STATES[state] ?? [state, otherwise]));

/** @type {(link: Reply) => string} */
function kindOf({ transport, device, remoteDevice, encrypted }) {
  return transport === "rdma" ? `RDMA, ${device} to ${remoteDevice}` : `TCP${encrypted ? ", encrypted" : ""}`;
}

/** @type {(summary: Reply) => Content} */
export function drawLinks({ peers, acceptsPeers }) {
  const rows = peers.flatMap((peer) => {
    const row = (kind, state, reason) => ({
      key: `${peer.address} ${kind}`,
      cells: [[peer.node ?? peer.address, peer.node && small(peer.address)], kind, state, reason && prose(reason)],
    });
    const links = peer.links.map((link) => row(kindOf(link), stateBadge(link.state, "warning"), link.reason));
    if (peer.state === "up") {
      return peer.reason ? [...links, row("RDMA", badge("none"), peer.reason)] : links;
    }
    return [row("All", badge("down", "fault"), peer.reason)];
  });
  const none = acceptsPeers ? "No peer has connected." : "This node has no cluster secret, so no peers.";
  return rows.length > 0 ? table(["Peer", "Link", "State", "Why"], rows) : note(none);
}

/** @type {(summary: Reply) => Content} */
export function drawDevices({ ports, gpu, unavailable, restart }) {
  const lack = (kind) => unavailable[kind] && [badge("not available"), " ", prose(unavailable[kind])];
  const port = ({ device, state, reason, mrs, maxMrs, restarts }) => [
    device,
    [stateBadge(state, "note"), " ", reason ? prose(reason) : `${mrs} of ${maxMrs} MRs, ${count(restarts, "restart")}`],
  ];
  const adopted = restart && `${count(restart.adoptedRegions, "region")} and ${count(restart.adoptedEntries, "cache entry", "cache entries")}`;
  return terms("facts", {
    RDMA: ports.length === 0 && lack("verbs"),
    ...Object.fromEntries(ports.map(port)),
    Metal: lack("metal") ?? [stateBadge("ready"), " ", gpu],
    IOSurface: lack("iosurface") ?? stateBadge("ready"),
    Keeper: restart
      ? `${restart.keeperPid === null ? "Starting" : `Running as pid ${restart.keeperPid}`}. This broker took over ${adopted} at its start.`
      : prose("Off. With `boltmem.restart.keep-regions`, models and the cache outlive a restart of the broker."),
  });
}
