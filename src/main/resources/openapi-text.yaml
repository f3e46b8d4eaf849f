# The words and examples of the OpenAPI document, whose calls and schemas come from the controllers and records.
description: |
  Shared memory for inference workers, moved between machines over RDMA and TCP.

  The examples act on this broker, and work in the order of this page. A call says so if its example needs more than a
  fresh broker, and further examples that name `studio-2` need a peer of that name. An id comes from an earlier reply,
  and the API explorer fills it in.

  An unknown field or parameter is an error, and a refused call changes nothing. A path that is not listed gives 404
  `not_found`, and a method 405 `method_not_allowed`.

# The page's groups and their calls, in its order. A call goes by the name of its method, and its first sentence is its
# summary.
groups:
  Regions:
    about: Ranges of this node's shared memory.
    createRegion: Create a region. Makes a region of zeros. It lives until it is deleted or its `ttlSeconds` run out.
    listRegions: List regions. Gives one page, of this node or of another. A peer's page may have fewer than `limit`, so go
      on until `next` is null.
    writeRegion: Write bytes. Streams the body into the region, whatever its Content-Type. A body that does not fit
      changes nothing.
    readRegion: Read bytes. Streams the whole region, or one range of it.
    signalRegion: Raise the signal. Raises the region's counter, and wakes those who wait for it. A lower value changes
      nothing.
    renewRegion: Set the expiry. The region is deleted this long from now, unless it is renewed again.
    sealRegion: Seal a region. Makes it read-only for good, in this API and in the clients' views.
    getRegion: Read a region, or wait for it. With `waitMs`, waits until the region exists and meets the conditions. If
      time runs out, the answer is 404 or 409. If the region fails, expires or is deleted meanwhile, it is 410 at once.
  Transfers:
    about: Checked copies between regions, on one node or across links.
    startTransfer: Push, pull or copy. Copies segments of one region into another, and checks every byte. Transfers that
      one node accepted for one destination take effect in that order, and a failure fails those behind it. If the
      transfer was accepted and then failed, the error has it as the member `transfer`.
    listTransfers: List transfers. Gives the running and the recent transfers that this node accepted, newest first.
    getTransfer: Read a transfer, or wait for its end. Ask the node that accepted it. The answer is 200 whatever its
      `state`.
    cancelTransfer: Cancel a transfer. Answers once no more of its bytes can land. One that has ended stays as it is.
  Broadcasts:
    about: A sealed region and its parts on every other node.
    startBroadcast: Put a region on every node. Sends a sealed region, and before it each region labelled
      `boltmem.part-of=NAME`. What a node already has is skipped, so a second call resumes the first. With `from`, it
      fetches a model from that node instead. A node that has something else under one of the names gets nothing, unless
      `replace` is set. If the broadcast fails, the error has it as the member `broadcast`. The example needs a peer.
    getBroadcast: Read a broadcast, or wait for its end. The answer is 200 whatever its `state`. The example needs a peer.
    cancelBroadcast: Cancel a broadcast. Regions that have arrived whole stay, and the others are removed. The example
      needs a peer.
  Models:
    about: Weights and small files in shared memory. A client loads them, and a broadcast moves them.
    listModels: List the models of every node. This node's come first. A node that cannot say is listed under
      `unanswered`, with the reason.
    checkRoomForModel: Ask whether a model would fit. Loaders ask this before any long work. It changes nothing.
  Folders:
    about: Folders on a node's disk, under its `boltmem.models-dir`. `boltmem sync` makes these calls.
    beginSync: Begin a sync. Names the folder and its files. It takes the place of another sync to that folder, and keeps
      what that one has written. The example needs `boltmem.models-dir`.
    stepSync: Take a step of a sync. Compares or writes one piece of a file, checks the free space, keeps the sync from
      ending after a minute of silence, or swaps the new folder in. The example needs `boltmem.models-dir`.
  Prefix cache:
    about: Immutable entries under keys of 32 bytes, which every node of the cluster can find.
    putCacheEntry: Store an entry. Takes the body as its bytes, whatever its Content-Type. If the cache does not take it,
      the reply says why.
    lookUpCache: Look keys up. Finds the longest run from the first key, or the deepest snapshot, and brings it into this
      node's memory from its disk or its peers. Any fault gives a shorter hit.
    readCacheEntry: Read an entry. Streams its bytes, from wherever in the cluster it is.
    getCache: Describe the cache. Gives this node's entries, and its counts since the broker started.
    clearCache: Empty the cache. Removes entries from memory and disk. Workers' views stay valid.
  Node:
    about: This node's memory, devices and peers.
    getNode: Describe this node. Gives its name, its socket, its memory and some counts.
    listSlabs: Map the slabs. Shows which parts of each slab are in use, oldest slab first.
    trimSlabs: Give empty slabs back to the system. Releases every one now, without waiting for
      `boltmem.idle-slab-timeout`. No region changes.
    listHolds: List who holds what. A hold keeps a region's bytes from reuse, even after the region is deleted. The
      oldest comes first.
    listDevices: Show the devices. Gives what each link process and the GPU last reported. It never opens a device.
    listPeers: List the peers. Gives this node's neighbours, with the state of each link.
    forgetPeer: Forget a peer. Clears a node that is gone for good from every node's list, and so from the topology,
      broadcasts and the metrics. The example needs a peer that is down.
    getTopology: Show the cluster. Gives every node that this one can reach, and each link once.
  Overview:
    about: Every node at a glance, as the status page shows them.
    getOverview: Describe every node. Asks all nodes at once, and waits for 2 seconds at most. This node comes first.
    getNodeMemory: Show a node's slabs and holds. Gives up to 1,000 of each. Holds on deleted regions come first, and
      then the oldest.
  Remote keys:
    about: One-sided RDMA with a region's rkey. It is experimental, and Thunderbolt lacks it.
    createConnection: Pair a worker's queue pair. Connects one of the broker's RC queue pairs to the caller's, which can
      then read and write regions that were created with `remoteAccess`. Without a device that has one-sided operations,
      the answer is 422. The example needs such a device, and the numbers of your own queue pair.
    deleteConnection: End a connection. Destroys the broker's queue pair. The example needs a connection.
  Clean-up:
    about: Calls after which a region can no longer be used.
    failRegion: Mark a region failed. Its waiters give up, and its bytes are refused from then on. It still has to be
      deleted.
    deleteRegion: Delete a region. It leaves the API at once. Its bytes are reused when the last hold on it ends. If it
      is a part of a model, the model's manifest goes first.
    endSync: End a sync. Frees its pieces in memory. What it has written stays for the next one. The example needs
      `boltmem.models-dir`.
    unloadModel: Unload a model. Deletes its manifest, its parts and the copies that engines have prepared from it.
      Workers' views stay valid. The example needs a model that was loaded with `--name example`.

# By name, or by call and name.
parameters:
  ref: {description: A region's id or name., example: kv-42}
  failRegion.ref: {description: A region's id or name., example: kv-copy}
  id: {description: The `id` in the reply that started it.}
  node: {description: Asks this node instead.}
  forgetPeer.node: {description: The name of a peer that is down., example: studio-3}
  sync: {description: The `id` with which it was begun., example: first}
  waitMs: {description: "How long the call may wait, in milliseconds.", example: 5000}
  getRegion.waitMs: {description: "How long the call may wait, in milliseconds."}
  limit: {description: The most entries to list.}
  after: {description: The `next` of the page before.}
  search: {description: "Only regions whose name has this text, in any case, or whose id it is."}
  order: {description: Which regions come first. Keep it the same from page to page.}
  label: {description: Only regions with this `KEY=VALUE`. It may repeat., example: [model=llama]}
  offset: {description: Where in the region the first byte goes.}
  Range: {description: "One range, with both ends included.", example: bytes=0-4}
  signal: {description: The least value of the region's counter.}
  sealed: {description: The region must be sealed.}
  checksum: {description: "Works out a sealed region's SHA-256, and needs it to be known."}
  running: {description: Leaves out those that have ended.}
  listModels.name: {description: "Only the model with this name or hub id, and its prepared copies."}
  listModels.node: {description: Only this node's.}
  key: {description: "The entry's key, in hexadecimal.", example: "5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e"}
  parent: {description: "The key of the entry before it, which this node must have."}
  snapshot: {description: "The entry is a snapshot, which needs no entry before it."}
  putCacheEntry.identity: {description: "What the keys were made from, so that its entries can be cleared together.",
    example: "1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d"}
  clearCache.identity: {description: Only this identity's entries., example: "1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d"}
  everywhere: {description: On every other node too.}
  unloadModel.name: {description: Its name or hub id., example: example}

# A schema, or one of its fields.
schemas:
  CreateRegion: It needs `size`, or `dtype` and `shape`.
  CreateRegion.size: Bytes, or text such as `64MiB`. Every unit is a power of 1024.
  CreateRegion.name: It must not start with `r_`.
  CreateRegion.dtype: One of numpy's names, `bfloat16`, or a `float8_` name of ml_dtypes.
  CreateRegion.ttlSeconds: It is deleted after this long.
  CreateRegion.require: Registrations without which the call fails.
  CreateRegion.remoteAccess: Gives it an MR of its own, whose rkey works through a connection.
  Fail.reason: What its waiters are told.
  Region.id: It starts with `r_`, and never names other memory.
  Region.signal: A counter that never goes down.
  Owner: The worker at whose end it is deleted.
  Region.failure: Why it has failed.
  Region.checksum: A sealed region's SHA-256, once it has been asked for.
  Handle: Where a worker finds the bytes.
  Handle.offset: From the slab's start.
  Region.unavailable: 'For each of `verbs`, `metal` and `iosurface` that is missing: why, and what to do about it.'
  DeviceKeys.generation: It rises when the link process restarts, which changes the keys.
  ExtentView.offset: From the region's start.
  ExtentView.address: In hexadecimal, in the link process.
  ExtentView.rkey: Thunderbolt's is always 0.
  RegionPage.next: Give it as `after` for the next page. Null on the last.
  TransferSource.node: The default is this node.
  TransferDestination.node: The default is this node.
  TransferDestination.region: With `create`, the default is the source's name.
  TransferDestination.create: Makes it if it is missing, with the source's size and description.
  TransferDestination.ttlSeconds: For a destination that this transfer makes.
  TransferDestination.follow: Fails it if the source or its node goes before it is sealed.
  StartTransfer.segments: Each is `[sourceOffset, destinationOffset, length]`. The default is the whole source.
  StartTransfer.transport: '`rdma` fails instead of falling back to TCP. The default is auto.'
  StartTransfer.signal: Raised once every byte is in place and checked.
  StartTransfer.seal: Seals the destination once every byte is in place and checked.
  StartTransfer.timeoutMs: Limits time without progress. The default is 60000.
  Transfer.route: The nodes that the bytes pass, from the source.
  Transfer.sourceName: The source region's name, however the request named it. It is absent if there is none, or none is
    known.
  Transfer.destinationName: The same for the destination.
  Transfer.startedAt: When it was accepted, by that node's clock.
  Transfer.fallbackKind: '`no_link` if the two nodes have no RDMA link, `link_down` if it was down, or `link_failed` if it
    failed on the way.'
  Transfer.fallbackReason: Why `auto` used TCP.
  TransferActivity.running: How many of the transfers that this node accepted are running or queued. A broadcast's
    chunks are left out, here and in `latest`.
  TransferActivity.latest: The oldest 25 of those, the last 25 that failed, and the last 25 that ended otherwise.
  OverviewNode.state: '`up` with a summary; `older` if its release gives none; `silent` if it did not answer; or `down`.'
  OverviewNode.reason: Why there is no summary.
  NodeSummary.system: The operating system, as Java names it.
  NodeSummary.time: The node's clock, to compare its other times with.
  NodeSummary.acceptsPeers: Whether it has a cluster secret.
  NodeSummary.broadcasts: The newest 16 in each state, of those that this node started.
  NodeSummary.gpu: Its Metal device.
  NodeSummary.unavailable: As in `GET /devices`.
  NodeSummary.modelUses: Up to 1,000 pairs of a model and a process that has it open.
  ModelUse.hold: The process's oldest hold on a part of the model.
  StartBroadcast.region: A sealed region that has a name, or a model's hub id.
  StartBroadcast.nodes: The default is every other node.
  StartBroadcast.from: Fetches a model from this peer to this node.
  StartBroadcast.replace: Unloads another model of that name first.
  StartBroadcast.transport: '`rdma` fails instead of falling back to TCP. The default is auto.'
  StartBroadcast.timeoutMs: Limits time without progress. The default is 60000.
  Model.source: The hub id or the path that it was loaded from.
  Model.sourceNode: The node that loaded it.
  Model.sourceVersion: A digest of the files' names, sizes and times.
  Model.commit: The hub's commit.
  Model.preparedFrom: The model that an engine rewrote into this one.
  Model.preparedFor: That engine, with its version and rank.
  Model.regions: The parts, and then the manifest if there is one.
  ModelNeed.sizes: The bytes of each of its regions.
  ModelNeed.without: Models that would be unloaded first.
  ModelRoom.fits: Whether that many bytes are free.
  ModelRoom.advice: The capacity to set. It is null if the model is sure to fit.
  CacheLookup.snapshot: Finds the deepest snapshot among the keys.
  CacheLookup.timeoutMs: How long entries may take to arrive. The default is 10000.
  CacheLookup.chunkTokens: The tokens that a key stands for, to count those saved.
  CacheLookup.pinMs: How long the entries cannot be evicted. The default is 10000.
  CacheHit.first: The place of the first entry among the keys.
  CacheEntry.source: '`memory`, `disk`, or the name of a peer.'
  CachePut.outcome: '`stored`, `present`, `no_room`, `no_parent` or `off`.'
  Cache.hits: Entries found, by source.
  Cache.misses: Lookups that ended before their last key, by reason.
  Cache.identities: The 100 that have most bytes in memory.
  Broadcast.bytes: It counts every node's copy.
  Broadcast.bytesSkipped: What the nodes had already.
  Delivery.from: The node that it fetches from.
  Delivery.transport: That of the last chunk that arrived, as are `fallbackKind` and `fallbackReason`.
  Peer.encrypted: Whether its control connection is.
  PeerLink.encrypted: Whether a TCP link's data is.
  PeerForgotten.nodes: The nodes that had it listed.
  BeginSync.id: The caller's own choice, the same on every node.
  BeginSync.source: The real path of the folder that is sent, if it is on this node.
  SyncBegun.isSource: The folder is the source itself, so there is nothing to do.
  SyncBegun.candidates: The numbers of the files that are worth comparing.
  SyncStep.sum: The piece's CRC32C and then its CRC-32, as 16 hexadecimal digits in lower case.
  SyncStep.region: For `write`, the region that has the piece.
  SyncPiece: Where `compare` found the piece. After other actions, both are false.
  Node.epoch: It differs at each start, and is a part of every id that this start makes.
  Node.socket: The path of the workers' Unix socket.
  Node.socketProblem: Why the socket cannot be restored after its removal. Null while all is well.
  Node.peerPort: Null without a cluster secret.
  Node.usedBytes: Whole pages, with those of deleted regions that are held.
  Node.drainingBytes: Deleted regions that are still held.
  Node.slabBytes: All slabs together, but for the prefix cache's.
  Node.largestFreeBytes: The largest region that fits now.
  Node.restart: Null unless `boltmem.restart.keep-regions` is on.
  Restart.keeperPid: Null while another keeper is being started.
  Restart.adoptedRegions: How many regions this broker took over at its start.
  Restart.awaitedPids: Processes from before the restart that have neither come back nor let go. Regions in a slab in
    which one of them had holds are not freed until then.
  Restart.problem: Why the last restart lost regions, or the next one will. Null while all is well.
  Slab.map: Up to 256 equal parts, in order. A part is `D` if a deleted region that is still held touches it, or else
    `L` if a live region does, or else `.`.
  Hold.kind: '`worker`, `transfer`, `http`, `relay`, `checksum`, `rkey`, `sync` or `restart`.'
  Hold.pid: A worker's process. A forked child has its parent's.
  Hold.process: That process's script, module, jar, class or executable, with no arguments. It is absent if unknown.
  VerbsDevice.pid: The link process.
  Devices.unavailable: 'For each of `verbs`, `metal` and `iosurface` that is missing: why, and what to do about it.'
  Peer.node: Null for a listed address that has never answered.
  Peer.reason: Why it is down, or has no RDMA link.
  CreateConnection: The worker's end.
  CreateConnection.device: The broker's device to use.
  CreateConnection.gid: As an IPv6 or IPv4 address.
  CreateConnection.mtu: In bytes.
  CreateConnection.ttlSeconds: The default is 3600.
  Connection: The broker's end. It works with the rkeys of the same `device` and `generation`.
  Problem: RFC 9457.
  Problem.code: It is the same in every release.
  Problem.detail: The cause, the figures and the remedy.

# Requests, by schema and title.
requests:
  CreateRegion:
    From a shape and a type: {name: kv-42, dtype: float16, shape: [32, 4096], labels: {model: llama}}
    From a size, for ten minutes: {name: scratch, size: 1MiB, ttlSeconds: 600}
  Signal: {The first layer is ready: {value: 1}}
  Renew: {For an hour: {ttlSeconds: 3600}}
  Fail: {Its writer cannot finish: {reason: The prefill ran out of memory.}}
  StartTransfer:
    Copy within this node: {source: {region: kv-42}, destination: {region: kv-copy, create: true}}
    Push one layer to a peer, and signal it: {source: {region: kv-42}, segments: [[0, 0, 8192]], signal: 1,
      destination: {node: studio-2, region: kv-layers, create: true}}
    Pull from a peer, and seal the copy: {source: {node: studio-2, region: kv-layers}, seal: true,
      destination: {region: kv-back, create: true}}
  StartBroadcast: {To every other node: {region: kv-42}, To named nodes: {region: kv-42, nodes: [studio-2]}}
  BeginSync: {One empty file: {id: first, name: notes, files: [{path: README.md, size: 0}], pieceBytes: 16777216}}
  SyncStep: {Check the free space: {action: reserve}, Swap the folder in: {action: commit}}
  ModelNeed: {Two shards of 4 GiB: {name: llama, sizes: [4294967296, 4294967296]}}
  CacheLookup: {One key: {keys: ["5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e"], pinMs: 0}}
  CreateConnection: {A queue pair on RoCE: {gid: "0000:0000:0000:0000:0000:ffff:7f00:0001", qpNumber: 17, psn: 0}}

replies:
  Region: {id: r_t8b1kq5e0c7a19_1, name: kv-42, node: studio-1, size: 262144, sealed: false, signal: 0, dtype: float16,
    shape: [32, 4096], labels: {model: llama}, handle: {socket: /tmp/boltmem-501/boltmem.sock, slab: s_t8b1kq5e0c7a19_1,
    offset: 0}, registrations: {verbs: [{device: rdma_en2, generation: 1, remoteAccess: false, extents: [{offset: 0,
    length: 262144, address: '0x300000000', lkey: 257, rkey: 0}]}], metal: {device: Apple M3 Ultra, offset: 0},
    iosurface: {id: 12, offset: 0}}, unavailable: {}}
  Transfer: {id: t_t8b1kq5e0c7a19_1, state: succeeded, transport: rdma, route: [studio-1, studio-2],
    source: {node: studio-1, region: kv-42}, destination: {node: studio-2, region: kv-layers},
    destinationId: r_t8b1m2d94f60b3_1, sourceName: kv-42, destinationName: kv-layers, bytes: 8192, bytesDone: 8192,
    startedAt: '2027-01-01T12:00:00.250Z', durationMs: 1.5}
  Broadcast: {id: b_t8b1kq5e0c7a19_1, state: succeeded, region: kv-42, bytes: 262144, bytesDone: 262144,
    bytesSkipped: 0, startedAt: '2027-01-01T12:00:00.250Z', durationMs: 12.5, nodes: [{node: studio-2, from: studio-1,
    state: succeeded, bytesDone: 262144, bytesSkipped: 0, transport: rdma}]}
  Node: {node: studio-1, version: 0.2.0, epoch: t8b1kq5e0c7a19, pid: 4242, socket: /tmp/boltmem-501/boltmem.sock,
    socketProblem: null,
    peerPort: 7471, capacityBytes: 68719476736, usedBytes: 262144, drainingBytes: 0, slabBytes: 1073741824,
    largestFreeBytes: 67645734912, slabs: 1, regions: 1, holds: 0, workers: 0, waiters: 0, restart: null}
  PeerForgotten: {nodes: [studio-1, studio-2], unanswered: []}
  SyncBegun: {path: /Users/me/boltmem-models/notes, isSource: false, candidates: []}
  SyncPiece: {inFolder: false, staged: false}
  Restart: {keeperPid: 4243, adoptedRegions: 12, adoptedEntries: 340, awaitedPids: [], problem: null}
  Slab: {id: s_t8b1kq5e0c7a19_1, size: 131072, liveBytes: 49152, drainingBytes: 16384, map: LLLD....}
  Hold: {region: r_t8b1kq5e0c7a19_1, name: kv-42, deleted: false, bytes: 262144, kind: worker, holder: w_1, pid: 4300,
    process: boltmem-mlx-server, ageMs: 1200}
  Devices: {verbs: [{device: rdma_en2, state: ready, generation: 1, restarts: 0, thunderbolt: true, mrs: 2,
    maxMrs: 100}], metal: {device: Apple M3 Ultra, maxBufferBytes: 274877906944, slabs: 1}, iosurface: {slabs: 1},
    unavailable: {}}
  Peer: {node: studio-2, state: up, address: '10.77.2.2:7471', encrypted: true,
    links: [{transport: tcp, state: up, streams: 4, encrypted: false},
    {transport: rdma, state: up, device: rdma_en2, remoteDevice: rdma_en4, queuePair: uc, messageBytes: 131072}]}
  Topology: {nodes: [studio-1, studio-2], links: [{from: studio-1, to: studio-2, transport: rdma, state: up,
    fromDevice: rdma_en2, toDevice: rdma_en4}]}
  Connection: {id: c_t8b1kq5e0c7a19_1, device: mlx5_0, generation: 1, gid: '0000:0000:0000:0000:0000:ffff:0a4d:0201',
    lid: 0, qpNumber: 18, psn: 4711, mtu: 4096, expiresAt: '2027-01-01T12:00:00Z'}

# When each error comes, and an example of its detail.
errors:
  invalid_request: {when: "A field or parameter is unknown, missing or impossible.",
    detail: 'Unknown field "valeu". The fields here are: value.'}
  unauthorized: {when: "The broker has a token, and the call does not show it.",
    detail: 'This broker needs the header "Authorization: Bearer TOKEN".'}
  forbidden: {when: "The token is the one for metrics; or there is no token, and `Host` or `Origin` is not this machine.",
    detail: 'The metrics token is good for /actuator/prometheus only.'}
  region_not_found: {when: No region has this id or name.,
    detail: 'Node studio-1 has no region "kv-43". It was never made, or it has expired or been deleted.'}
  transfer_not_found: {when: "This node did not accept it, or no longer remembers it.",
    detail: 'Node studio-1 has no transfer "t_1". Ask the node that accepted it, which keeps up to the last 10000.'}
  not_found: {when: No node can give this entry.,
    detail: 'The cache cannot give this entry. It was never put, or has been evicted.'}
  peer_not_found: {when: No node of this name is known.,
    detail: 'Node studio-1 has no peer named "studio-3". Its peers that are up: studio-2. See GET /peers and
      boltmem.peers.'}
  connection_not_found: {when: "It has expired, or was never made.",
    detail: 'There is no connection "c_1". It may have expired.'}
  name_taken: {when: Another region has this name.,
    detail: 'The name kv-42 is taken by region r_t8b1kq5e0c7a19_1. Delete that one, or choose another name.'}
  region_sealed: {when: The region is read-only., detail: 'Region kv-42 is sealed, so it is read-only. Make a new one.'}
  write_running: {when: A region cannot be sealed while something writes to it.,
    detail: 'Region kv-42 cannot be sealed while 1 uploads or transfers write to it. See GET /holds.'}
  condition_not_met: {when: The region lacks the signal or the seal that the call needs.,
    detail: 'After 0 ms region kv-42 has signal 0 and is not sealed; the wait was for signal 9.'}
  transfer_cancelled: {when: It was cancelled while the call waited.,
    detail: 'Transfer t_t8b1kq5e0c7a19_1 was cancelled.'}
  earlier_transfer_failed: {when: "A transfer ahead of it, to the same region, was cancelled.",
    detail: 'It was queued behind another. Transfer t_t8b1kq5e0c7a19_1 to region kv-42 did not succeed: Transfer
      t_t8b1kq5e0c7a19_1 was cancelled.'}
  region_gone: {when: The region was deleted or expired during the call.,
    detail: 'Region kv-42 is gone: it was deleted.'}
  region_failed: {when: The region has been marked failed.,
    detail: 'Region scratch has failed: The prefill ran out of memory.'}
  limit_exceeded: {when: The call is past a stated limit., detail: 'waitMs: 3600001 is above the limit of 3600000.'}
  out_of_range: {when: Bytes lie outside the region.,
    detail: 'Segment [0, 0, 2048] ends at byte 2048 of the source, but region kv-42 has 1024 bytes.'}
  requirement_not_met: {when: "A node lacks a device that the call requires, or runs too old a release.",
    detail: 'RDMA over Thunderbolt has SEND and RECV only: no RC queue pairs, no READ or WRITE, and every rkey is 0. Use
      POST /transfers, and the brokers will move the bytes.'}
  internal_error: {when: A fault in the broker., detail: "The request failed. The broker's log has the details."}
  peer_unavailable: {when: The other node is down.,
    detail: 'Peer studio-2 is gone: closed at the other end. It is tried again by itself; see GET /peers.'}
  link_failed: {when: No link that the call may use works.,
    detail: 'The TCP stream from studio-1 failed: closed at the other end.'}
  checksum_mismatch: {when: "Bytes failed their check, again and again.",
    detail: 'Bytes that came over TCP from studio-1 failed their CRC32C check. Either the link damaged them, or the
      source was written to while it was being sent.'}
  transfer_timeout: {when: No byte moved for `timeoutMs`.,
    detail: 'Peer studio-2 has been silent for longer than timeoutMs, 100. See GET /peers. Bytes may still land on
      studio-2 until a cancel of the transfer succeeds.'}
  shutting_down: {when: The broker is stopping., detail: 'Node studio-1 is shutting down.'}
  no_room: {when: There is not enough shared memory.,
    detail: 'No room for 1 TiB: 16 KiB of the capacity of 256 MiB is in use, and the largest region that fits is 248
      MiB. Raise boltmem.capacity.'}
