# The OpenAPI document's components.schemas.
CreateRegion:
  type: object
  description: It needs `size`, or `dtype` and `shape`.
  additionalProperties: false
  properties:
    size: {type: [integer, string], description: "Bytes, or text such as `64MiB`. Every unit is a power of 1024."}
    name: {type: string, pattern: "^[A-Za-z0-9._:-]{1,200}$", description: It must not start with `r_`.}
    dtype: {type: string, description: "One of numpy's names, `bfloat16`, or a `float8_` name of ml_dtypes."}
    shape: {type: array, items: {type: integer}, maxItems: 32}
    labels: {type: object, additionalProperties: {type: string}, maxProperties: 32}
    ttlSeconds: {type: integer, minimum: 1, description: It is deleted after this long.}
    require:
      type: array
      description: Registrations without which the call fails.
      items: {type: string, enum: [verbs, metal, iosurface]}
    remoteAccess: {type: boolean, description: "Gives it an MR of its own, whose rkey works through a connection."}
Signal:
  type: object
  additionalProperties: false
  required: [value]
  properties:
    value: {type: integer, format: int64, minimum: 0}
Renew:
  type: object
  additionalProperties: false
  required: [ttlSeconds]
  properties:
    ttlSeconds: {type: integer, minimum: 1}
Fail:
  type: object
  additionalProperties: false
  required: [reason]
  properties:
    reason: {type: string, minLength: 1, maxLength: 1024, description: What its waiters are told.}
Region:
  type: object
  required: [id, name, node, size, sealed, signal, labels, handle, registrations, unavailable]
  properties:
    id: {type: string, description: "It starts with `r_`, and never names other memory."}
    name: {type: [string, "null"]}
    node: {type: string}
    size: {type: integer, format: int64}
    sealed: {type: boolean}
    signal: {type: integer, format: int64, description: A counter that never goes down.}
    dtype: {type: [string, "null"]}
    shape: {type: [array, "null"], items: {type: integer}}
    labels: {type: object, additionalProperties: {type: string}}
    expiresAt: {type: [string, "null"], format: date-time}
    owner:
      type: [object, "null"]
      description: The worker at whose end it is deleted.
      properties:
        worker: {type: string}
        pid: {type: integer}
    failure: {type: [string, "null"], description: Why it has failed.}
    checksum: {type: [string, "null"], description: "A sealed region's SHA-256, once it has been asked for."}
    handle:
      type: object
      description: Where a worker finds the bytes.
      properties:
        socket: {type: string}
        slab: {type: string}
        offset: {type: integer, format: int64, description: From the slab's start.}
    registrations:
      type: object
      properties:
        verbs: {type: [array, "null"], items: {$ref: "#/components/schemas/DeviceKeys"}}
        metal:
          type: [object, "null"]
          properties:
            device: {type: string}
            offset: {type: integer, format: int64}
        iosurface:
          type: [object, "null"]
          properties:
            id: {type: integer}
            offset: {type: integer, format: int64}
    unavailable: {$ref: "#/components/schemas/Unavailable"}
  examples:
    - &region
      id: r_t8b1kq5e0c7a19_1
      name: kv-42
      node: studio-1
      size: 262144
      sealed: false
      signal: 0
      dtype: float16
      shape: [32, 4096]
      labels: {model: llama}
      expiresAt: null
      owner: null
      failure: null
      checksum: null
      handle: {socket: /tmp/boltmem-501/boltmem.sock, slab: s_t8b1kq5e0c7a19_1, offset: 0}
      registrations:
        verbs:
          - device: rdma_en2
            generation: 1
            remoteAccess: false
            extents: [{offset: 0, length: 262144, address: "0x300000000", lkey: 257, rkey: 0}]
        metal: {device: Apple M3 Ultra, offset: 0}
        iosurface: {id: 12, offset: 0}
      unavailable: {}
DeviceKeys:
  type: object
  properties:
    device: {type: string}
    generation: {type: integer, description: "It rises when the link process restarts, which changes the keys."}
    remoteAccess: {type: boolean}
    extents:
      type: array
      items:
        type: object
        properties:
          offset: {type: integer, format: int64, description: From the region's start.}
          length: {type: integer, format: int64}
          address: {type: string, description: "In hexadecimal, in the link process."}
          lkey: {type: integer, format: int64}
          rkey: {type: integer, format: int64, description: Thunderbolt's is always 0.}
Unavailable:
  type: object
  description: "For each of `verbs`, `metal` and `iosurface` that is missing: why, and what to do about it."
  additionalProperties: {type: string}
RegionPage:
  type: object
  required: [regions, next]
  properties:
    regions: {type: array, items: {$ref: "#/components/schemas/Region"}}
    next: {type: [string, "null"], description: Give it as `after` for the next page. Null on the last.}
  examples:
    - {regions: [*region], next: null}
StartTransfer:
  type: object
  additionalProperties: false
  required: [source, destination]
  properties:
    source:
      type: object
      additionalProperties: false
      required: [region]
      properties:
        node: {type: string, description: The default is this node.}
        region: {type: string}
    destination:
      type: object
      additionalProperties: false
      properties:
        node: {type: string, description: The default is this node.}
        region: {type: string, description: "With `create`, the default is the source's name."}
        create: {type: boolean, description: "Makes it if it is missing, with the source's size and description."}
        ttlSeconds: {type: integer, minimum: 1, description: For a destination that this transfer makes.}
        follow: {type: boolean, description: Fails it if the source or its node goes before it is sealed.}
    segments:
      type: array
      description: Each is `[sourceOffset, destinationOffset, length]`. The default is the whole source.
      maxItems: 262144
      items: {type: array, minItems: 3, maxItems: 3, items: {type: integer, format: int64, minimum: 0}}
    transport: {$ref: "#/components/schemas/WantedTransport"}
    signal: {type: integer, format: int64, minimum: 0, description: Raised once every byte is in place and checked.}
    seal: {type: boolean, description: Seals the destination once every byte is in place and checked.}
    timeoutMs: {type: integer, minimum: 1, maximum: 3600000, default: 60000, description: Limits time without progress.}
WantedTransport:
  type: string
  description: "`rdma` fails instead of falling back to TCP."
  enum: [auto, rdma, tcp]
  default: auto
State:
  type: string
  enum: [running, succeeded, failed, cancelled]
Side:
  type: object
  properties:
    node: {type: string}
    region: {type: [string, "null"]}
Transfer:
  type: object
  required: [id, state, transport, route, source, destination, bytes, bytesDone, durationMs]
  properties:
    id: {type: string}
    state: {$ref: "#/components/schemas/State"}
    transport: {type: string, enum: [rdma, tcp, local]}
    route: {type: array, items: {type: string}, description: "The nodes that the bytes pass, from the source."}
    source: {$ref: "#/components/schemas/Side"}
    destination: {$ref: "#/components/schemas/Side"}
    destinationId: {type: string}
    bytes: {type: integer, format: int64}
    bytesDone: {type: integer, format: int64}
    durationMs: {type: number}
    error: {$ref: "#/components/schemas/Problem"}
    fallbackReason: {type: string, description: Why `auto` used TCP.}
  examples:
    - &transfer
      id: t_t8b1kq5e0c7a19_1
      state: succeeded
      transport: rdma
      route: [studio-1, studio-2]
      source: {node: studio-1, region: kv-42}
      destination: {node: studio-2, region: kv-layers}
      destinationId: r_t8b1m2d94f60b3_1
      bytes: 8192
      bytesDone: 8192
      durationMs: 1.5
TransferList:
  type: object
  required: [transfers]
  properties:
    transfers: {type: array, items: {$ref: "#/components/schemas/Transfer"}}
  examples:
    - {transfers: [*transfer]}
StartBroadcast:
  type: object
  additionalProperties: false
  required: [region]
  properties:
    region: {type: string, description: A sealed region that has a name.}
    nodes: {type: array, items: {type: string}, description: The default is every other node.}
    transport: {$ref: "#/components/schemas/WantedTransport"}
    timeoutMs: {type: integer, minimum: 1, maximum: 3600000, default: 60000, description: Limits time without progress.}
Broadcast:
  type: object
  required: [id, state, region, bytes, bytesDone, bytesSkipped, durationMs, nodes]
  properties:
    id: {type: string}
    state: {$ref: "#/components/schemas/State"}
    region: {type: string}
    bytes: {type: integer, format: int64, description: It counts every node's copy.}
    bytesDone: {type: integer, format: int64}
    bytesSkipped: {type: integer, format: int64, description: What the nodes had already.}
    durationMs: {type: number}
    nodes:
      type: array
      items:
        type: object
        properties:
          node: {type: string}
          from: {type: string, description: The node that it fetches from.}
          state: {$ref: "#/components/schemas/State"}
          bytesDone: {type: integer, format: int64}
          bytesSkipped: {type: integer, format: int64}
          error: {$ref: "#/components/schemas/Problem"}
    error: {$ref: "#/components/schemas/Problem"}
  examples:
    - id: b_t8b1kq5e0c7a19_1
      state: succeeded
      region: kv-42
      bytes: 262144
      bytesDone: 262144
      bytesSkipped: 0
      durationMs: 12.5
      nodes: [{node: studio-2, from: studio-1, state: succeeded, bytesDone: 262144, bytesSkipped: 0}]
Node:
  type: object
  required: [node, version, epoch, socket, capacityBytes, usedBytes]
  properties:
    node: {type: string}
    version: {type: string}
    epoch: {type: string, description: "It differs at each start, and is a part of every id."}
    pid: {type: integer}
    socket: {type: string, description: The path of the workers' Unix socket.}
    peerPort: {type: [integer, "null"], description: Null without a cluster secret.}
    capacityBytes: {type: integer, format: int64}
    usedBytes: {type: integer, format: int64, description: "Whole pages, with those of deleted regions that are held."}
    drainingBytes: {type: integer, format: int64, description: Deleted regions that are still held.}
    slabBytes: {type: integer, format: int64, description: All slabs together.}
    largestFreeBytes: {type: integer, format: int64, description: The largest region that fits now.}
    slabs: {type: integer}
    regions: {type: integer}
    holds: {type: integer}
    workers: {type: integer}
    waiters: {type: integer}
  examples:
    - {node: studio-1, version: 0.1.0, epoch: t8b1kq5e0c7a19, pid: 4242, socket: /tmp/boltmem-501/boltmem.sock,
       peerPort: 7471, capacityBytes: 68719476736, usedBytes: 262144, drainingBytes: 0, slabBytes: 1073741824,
       largestFreeBytes: 67645734912, slabs: 1, regions: 1, holds: 0, workers: 0, waiters: 0}
SlabList:
  type: object
  required: [slabs]
  properties:
    slabs:
      type: array
      items:
        type: object
        required: [id, size, liveBytes, drainingBytes, map]
        properties:
          id: {type: string}
          size: {type: integer, format: int64}
          liveBytes: {type: integer, format: int64}
          drainingBytes: {type: integer, format: int64}
          map:
            type: string
            description: >-
              Up to 256 equal parts, in order. A part is `D` if a deleted region that is still held touches it, or else
              `L` if a live region does, or else `.`.
  examples:
    - {slabs: [{id: s_t8b1kq5e0c7a19_1, size: 131072, liveBytes: 49152, drainingBytes: 16384, map: LLLD....}]}
HoldList:
  type: object
  required: [holds]
  properties:
    holds:
      type: array
      items:
        type: object
        properties:
          region: {type: string}
          name: {type: [string, "null"]}
          deleted: {type: boolean}
          bytes: {type: integer, format: int64}
          kind: {type: string, description: "`worker`, `transfer`, `http`, `relay`, `checksum` or `rkey`."}
          holder: {type: string}
          pid: {type: [integer, "null"], description: A worker's process.}
          ageMs: {type: integer}
  examples:
    - holds: [{region: r_t8b1kq5e0c7a19_1, name: kv-42, deleted: false, bytes: 262144, kind: worker, holder: w_1, pid: 4300,
               ageMs: 1200}]
Devices:
  type: object
  required: [unavailable]
  properties:
    verbs:
      type: [array, "null"]
      items:
        type: object
        properties:
          device: {type: string}
          state: {type: string, enum: [starting, ready, down, noAddress, restarting, rebootNeeded]}
          reason: {type: [string, "null"]}
          generation: {type: integer}
          restarts: {type: integer}
          pid: {type: [integer, "null"], description: The link process.}
          thunderbolt: {type: [boolean, "null"]}
          gid: {type: [string, "null"]}
          gidIndex: {type: [integer, "null"]}
          lid: {type: [integer, "null"]}
          mtu: {type: [integer, "null"]}
          mrs: {type: integer}
          maxMrs: {type: integer}
          maxQueuePairs: {type: [integer, "null"]}
    metal:
      type: [object, "null"]
      properties:
        device: {type: string}
        maxBufferBytes: {type: integer, format: int64}
        slabs: {type: integer}
    iosurface:
      type: [object, "null"]
      properties:
        slabs: {type: integer}
    unavailable: {$ref: "#/components/schemas/Unavailable"}
  examples:
    - verbs: [{device: rdma_en2, state: ready, generation: 1, restarts: 0, thunderbolt: true, mrs: 2, maxMrs: 100}]
      metal: {device: Apple M3 Ultra, maxBufferBytes: 274877906944, slabs: 1}
      iosurface: {slabs: 1}
      unavailable: {}
PeerList:
  type: object
  required: [peers]
  properties:
    peers:
      type: array
      items:
        type: object
        properties:
          node: {type: [string, "null"], description: Null for a listed address that has never answered.}
          state: {type: string, enum: [up, down]}
          address: {type: string}
          reason: {type: [string, "null"], description: "Why it is down, or has no RDMA link."}
          links:
            type: array
            items:
              type: object
              properties:
                transport: {type: string, enum: [rdma, tcp]}
                state: {type: string, enum: [up, down, testing, rebootNeeded]}
                reason: {type: string}
                streams: {type: integer}
                device: {type: string}
                remoteDevice: {type: string}
                queuePair: {type: string}
                messageBytes: {type: integer}
  examples:
    - peers:
        - node: studio-2
          state: up
          address: 10.77.2.2:7471
          reason: null
          links:
            - {transport: tcp, state: up, streams: 4}
            - {transport: rdma, state: up, device: rdma_en2, remoteDevice: rdma_en4, queuePair: uc, messageBytes: 131072}
Topology:
  type: object
  required: [nodes, links]
  properties:
    nodes: {type: array, items: {type: string}}
    links:
      type: array
      items:
        type: object
        properties:
          from: {type: string}
          to: {type: string}
          transport: {type: string, enum: [rdma, tcp]}
          state: {type: string, enum: [up, down]}
          fromDevice: {type: string}
          toDevice: {type: string}
  examples:
    - nodes: [studio-1, studio-2]
      links: [{from: studio-1, to: studio-2, transport: rdma, state: up, fromDevice: rdma_en2, toDevice: rdma_en4}]
CreateConnection:
  type: object
  description: The worker's end.
  additionalProperties: false
  required: [gid, qpNumber, psn]
  properties:
    device: {type: string, description: The broker's device to use.}
    gid: {type: string, description: As an IPv6 or IPv4 address.}
    lid: {type: integer}
    qpNumber: {type: integer}
    psn: {type: integer}
    mtu: {type: integer, description: In bytes.}
    ttlSeconds: {type: integer, minimum: 1, default: 3600}
Connection:
  type: object
  description: The broker's end. It works with the rkeys of the same `device` and `generation`.
  properties:
    id: {type: string}
    device: {type: string}
    generation: {type: integer}
    gid: {type: string}
    lid: {type: integer}
    qpNumber: {type: integer}
    psn: {type: integer}
    mtu: {type: integer}
    expiresAt: {type: string, format: date-time}
  examples:
    - {id: c_t8b1kq5e0c7a19_1, device: mlx5_0, generation: 1, gid: "0000:0000:0000:0000:0000:ffff:0a4d:0201", lid: 0, qpNumber: 18,
       psn: 4711, mtu: 4096, expiresAt: "2027-01-01T12:00:00Z"}
Problem:
  type: object
  description: RFC 9457.
  required: [type, title, status, code, detail]
  properties:
    type: {type: string}
    title: {type: string}
    status: {type: integer}
    code: {type: string, description: It is the same in every release.}
    detail: {type: string, description: "The cause, the figures and the remedy."}
    transfer: {$ref: "#/components/schemas/Transfer"}
    broadcast: {$ref: "#/components/schemas/Broadcast"}
