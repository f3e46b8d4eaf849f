# What the Python and the Java client must both do. ClientScenariosTest runs each scenario against each client, over the
# socket and over HTTP alone.
#
# A step is a call in Python's words, `[result =] object.method: {arguments}`, and then any of:
#   returns  What the result must have. Other members are ignored, a list can be given by index, and "*" is any but null.
#   raises   The error's class, without Error or Exception. `saying` is a part of its message.
#   only     The step is for these alone: python or java, and socket or http. So every difference is marked by `only`.
#   times    How often to make the call.
# `broker` and `other` are connected to studio-1, and `peer` to studio-2. `$name` is an earlier result, and `$name.id`
# its member. `cable.slow` makes a large transfer last until the scenario ends.

# Regions

a region is described as it was made:
  - made = broker.create: {shape: [4, 8], dtype: bfloat16, name: "kv:1", labels: {note: "\"é\\\n😀&=,"}, ttl_seconds: 600}
    returns: &made
      {name: "kv:1", node: studio-1, size: 64, shape: [4, 8], dtype: bfloat16, labels: {note: "\"é\\\n😀&=,"},
       sealed: false, signal_value: 0, failure: null, expires_at: "*"}
  - other.open: {ref: "kv:1"}
    returns: {<<: *made, id: $made.id}
  - other.get: {ref: $made.id}
    returns: {<<: *made, id: $made.id}
  - other.regions: {labels: {note: "\"é\\\n😀&=,"}}
    returns: [*made]

a size is a number or text:
  - broker.create: {size: 7}
    returns: {size: 7, name: null, shape: null, expires_at: null}
  - broker.create: {size: 1.5MiB}
    returns: {size: 1572864}

a bad region is refused:
  - broker.create: {size: 1, name: taken}
  - {broker.create: {size: 1, name: taken}, raises: NameTaken, saying: taken}
  - {broker.create: {size: 0}, raises: InvalidRequest, saying: at least 1}
  - {broker.create: {size: 8, name: a b}, raises: InvalidRequest, saying: valid name}
  - {broker.create: {size: 8, dtype: float17}, raises: InvalidRequest, saying: float17}
  - {broker.create: {size: 1TiB}, raises: NoRoom}
  - {broker.regions: {}, returns: [{name: taken}]}

a region that is not there is an error:
  - {broker.open: {ref: missing}, raises: RegionNotFound}
  - {broker.open: {ref: missing, timeout: 0.01}, raises: RegionNotFound}
  - {broker.open: {ref: r_never_1, timeout: 3600}, raises: RegionNotFound}
  - {broker.get: {ref: missing}, raises: RegionNotFound}
  - {broker.delete: {ref: missing}, raises: RegionNotFound}
  - {broker.get: {ref: missing, node: nobody}, raises: PeerNotFound}

a bad reference or wait is refused:
  - {broker.delete: {ref: ../node}, raises: InvalidRequest, saying: not an id or a name}
  - {broker.get: {ref: x, timeout: -1}, raises: InvalidRequest}
  - {broker.get: {ref: x, signal: -1}, raises: InvalidRequest, saying: signal}

an impossible name is refused or is not found:
  - {broker.get: {ref: a b}, raises: InvalidRequest, only: java}
  - {broker.get: {ref: a b}, raises: RegionNotFound, only: python}
  - {broker.open: {ref: a b}, raises: InvalidRequest, only: java http}
  - {broker.open: {ref: a b}, raises: RegionNotFound, only: java socket}
  - {broker.open: {ref: a b}, raises: RegionNotFound, only: python}

only Python's open on the socket takes a negative signal:
  - broker.create: {size: 1, name: r}
  - {broker.open: {ref: r, signal: -1}, raises: InvalidRequest, saying: signal, only: java}
  - {broker.open: {ref: r, signal: -1}, raises: InvalidRequest, saying: signal, only: python http}
  - {broker.open: {ref: r, signal: -1}, returns: {signal_value: 0}, only: python socket}

regions are listed oldest first, and by label:
  - broker.create: {size: 1, name: first, labels: {odd: "1", text: "a,b=c &d"}}
  - broker.create: {size: 1, name: second, labels: {odd: "0", text: "a,b=c &d"}}
  - broker.create: {size: 1, name: third, labels: {odd: "1"}}
  - {other.regions: {}, returns: [{name: first}, {name: second}, {name: third}]}
  - {other.regions: {labels: {odd: "1"}}, returns: [{name: first}, {name: third}]}
  - {other.regions: {labels: {odd: "1", text: "a,b=c &d"}}, returns: [{name: first}]}
  - {other.regions: {labels: {odd: "2"}}, returns: []}

regions are searched, ordered, and listed on a peer:
  - peer.create: {size: 1, name: kv-1, labels: {odd: "1"}}
  - peer.create: {size: 1, name: weights, labels: {odd: "1"}}
  - peer.create: {size: 1, name: KV-2}
  - {peer.regions: {search: kv, order: newest}, returns: [{name: KV-2}, {name: kv-1}]}
  - {broker.regions: {search: kv, order: oldest}, returns: []}
  - broker.regions: {node: studio-2, labels: {odd: "1"}, order: newest}
    returns: [{name: weights, node: studio-2}, {name: kv-1}]
  - {broker.regions: {node: nobody}, raises: PeerNotFound}
  - {broker.regions: {search: ""}, raises: InvalidRequest, saying: search}

a region is signalled, renewed and sealed:
  - region = broker.create: {size: 4, name: r}
  - seen = other.open: {ref: r}
  - {region.signal: {value: 9223372036854775806}, returns: {signal_value: 9223372036854775806, expires_at: null}}
  - {region.renew: {ttl_seconds: 600}, returns: {expires_at: "*"}}
  - {region.seal: {}, returns: {sealed: true}}
  - {seen.write: {data: x, offset: 0}, raises: RegionSealed}
  - {seen.refresh: {}, returns: {sealed: true, signal_value: 9223372036854775806, expires_at: "*"}}
  - {seen.read: {offset: 0, length: 4}, returns: "\0\0\0\0"}

a wait ends when its conditions are met or its time is up:
  - region = broker.create: {size: 1, name: r}
  - region.signal: {value: 1}
  - {other.open: {ref: r, signal: 2, timeout: 0.02}, raises: ConditionNotMet}
  - {other.open: {ref: r, sealed: true}, raises: ConditionNotMet}
  - {other.holds: {}, returns: [{region: $region.id}], only: socket}
  - seen = other.get: {ref: r, signal: 1}
  - {seen.wait: {signal: 2, timeout: 0.02}, raises: ConditionNotMet}
  - region.signal: {value: 2}
  - region.seal: {}
  - {seen.wait: {signal: 2, sealed: true, timeout: 60}, returns: {signal_value: 2, sealed: true}}

bytes are written and read within the region:
  - region = broker.create: {size: 6, name: r}
  - region.write: {data: abcd, offset: 1}
  - region.write: {data: "", offset: 6}
  - {region.write: {data: xx, offset: 5}, raises: OutOfRange}
  - {region.read: {offset: 5, length: 2}, raises: OutOfRange}
  - {region.read: {offset: -1, length: 2}, raises: OutOfRange}
  - {region.read: {offset: 6, length: 0}, returns: ""}
  - seen = other.get: {ref: r}
  - {seen.read: {offset: 0, length: 6}, returns: "\0abcd\0"}

a failed region can be described but not opened, awaited, read or written:
  - region = broker.create: {size: 4, name: r}
  - seen = other.open: {ref: r}
  - {region.fail: {reason: the GPU fell over}, returns: {failure: the GPU fell over}}
  - {other.get: {ref: r}, returns: {failure: the GPU fell over}}
  - {other.open: {ref: r}, raises: RegionFailed, saying: the GPU fell over}
  - {other.open: {ref: r, timeout: 60}, raises: RegionFailed, saying: the GPU fell over}
  - {seen.wait: {sealed: true, timeout: 60}, raises: RegionFailed, saying: the GPU fell over}
  - {seen.read: {offset: 0, length: 1}, raises: RegionFailed, saying: the GPU fell over}
  - {seen.write: {data: x, offset: 0}, raises: RegionFailed, saying: the GPU fell over}
  - {seen.refresh: {}, returns: {failure: the GPU fell over}}

a sealed region has a checksum:
  - region = broker.create: {size: 3, name: r}
  - region.write: {data: abc, offset: 0}
  - {region.checksum: {timeout: 0}, raises: ConditionNotMet}
  - region.seal: {}
  - region.checksum: {timeout: 60}
    returns: &abc sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad
  - push = broker.push: {region: r, node: studio-2, seal: true}
  - push.wait: {}
  - far = broker.get: {ref: r, node: studio-2}
  - {far.checksum: {timeout: 60}, returns: *abc}

only a hold outlasts a delete:
  - region = broker.create: {size: 1, name: r}
  - other.delete: {ref: r}
  - {other.regions: {}, returns: []}
  - {region.refresh: {}, returns: {name: r}, only: socket}
  - {region.refresh: {}, raises: RegionNotFound, only: http}
  # Java reads and writes through the hold if it has one. Python always does so over HTTP, and has views for the rest.
  - {region.read: {offset: 0, length: 1}, returns: "\0", only: java socket}
  - {region.read: {offset: 0, length: 1}, raises: RegionNotFound, only: python socket}
  - {region.read: {offset: 0, length: 1}, raises: RegionNotFound, only: http}
  - {region.delete: {}, raises: RegionNotFound}

a connection's regions end with it unless they are kept:
  - broker.create: {size: 1, name: owned}
  - kept = broker.create: {size: 1, name: kept}
  - with = broker.create: {size: 1, name: with}
  - kept.keep: {others: [$with]}
  - broker.close: {}
  - {other.regions: {}, returns: [{name: kept}, {name: with}], only: socket}
  # Over HTTP alone a region has no owner.
  - {other.regions: {}, returns: [{name: owned}, {name: kept}, {name: with}], only: http}

closed objects say so:
  - region = broker.create: {size: 1}
  - region.close: {}
  - {region.read: {offset: 0, length: 1}, raises: Closed, saying: Open it again}
  - {region.seal: {}, raises: Closed}
  - region.delete: {}
  - {other.regions: {}, returns: []}
  - broker.close: {}
  - {broker.node: {}, raises: Closed}

a peer's region can be described and deleted but not used:
  - peer.create: {size: 3, name: far}
  - peer.create: {size: 3, name: farther}
  - far = broker.get: {ref: far, node: studio-2}
  - {far.refresh: {}, returns: {node: studio-2, size: 3}}
  - {far.read: {offset: 0, length: 1}, raises: NotLocal, saying: on node studio-2}
  - {far.seal: {}, raises: NotLocal, saying: on node studio-2}
  - far.delete: {}
  - broker.delete: {ref: farther, node: studio-2}
  - {peer.regions: {}, returns: []}

# Transfers

a push makes, signals and seals its destination:
  - region = broker.create: {shape: [2, 2], dtype: int8, name: kv}
  - region.write: {data: abcd, offset: 0}
  - push = broker.push:
      {region: $region, node: studio-2, signal: 3, seal: true, ttl_seconds: 600, transport: tcp, timeout_ms: 60000}
  - push.wait: {}
  - arrived = peer.open: {ref: kv, signal: 3, sealed: true}
    returns: {shape: [2, 2], dtype: int8, expires_at: "*"}
  - {arrived.read: {offset: 0, length: 4}, returns: abcd}
  - push.wait: {}
    returns: &pushed
      {id: $push.id, state: succeeded, transport: tcp, error: null, bytes: 4, bytes_done: 4,
       destination_id: $arrived.id, route: [studio-1, studio-2]}
  - {other.transfer: {transfer_id: $push.id}, returns: *pushed}
  - {other.transfers: {}, returns: {0: *pushed}}
  - {push.cancel: {}, returns: *pushed}

a pull and a copy take segments, and can wait at the start:
  - far = peer.create: {size: 6, name: far}
  - far.write: {data: abcdef, offset: 0}
  - broker.pull: {region: $far.id, node: studio-2, destination: part, segments: [[4, 0, 2], [0, 3, 1]], wait: 60}
    returns: {state: succeeded, bytes: 3, route: [studio-2, studio-1]}
  - {broker.copy: {region: part, destination: twin, wait: 60}, returns: {state: succeeded, transport: local}}
  - twin = broker.open: {ref: twin}
  - {twin.read: {offset: 0, length: 6}, returns: "ef\0a\0\0"}

a destination has the source's name or its lack of one:
  - named = broker.create: {size: 1, name: named}
  - unnamed = broker.create: {size: 1}
  - far = peer.create: {size: 1, name: far}
  - broker.push: {region: $named.id, node: studio-2, wait: 60}
  - broker.push: {region: $unnamed, node: studio-2, wait: 60}
  - broker.push: {region: $unnamed.id, node: studio-2, wait: 60}
  - broker.pull: {region: $far.id, node: studio-2, wait: 60}
  - {peer.regions: {}, returns: [{name: far}, {name: named}, {name: null}, {name: null}]}
  - {broker.regions: {}, returns: [{name: named}, {name: null}, {name: far}]}

a push of a peer's region starts on that peer only in Java:
  - peer.create: {size: 1, name: far}
  - far = broker.get: {ref: far, node: studio-2}
  - {broker.push: {region: $far, node: studio-1, wait: 60}, returns: {route: [studio-2, studio-1]}, only: java}
  - {broker.push: {region: $far, node: studio-1, wait: 60}, raises: RegionNotFound, only: python}

follow fails the destination when the source goes:
  - region = broker.create: {size: 8, name: followed}
  - broker.push: {region: $region, node: studio-2, follow: true, wait: 60}
  - region.delete: {}
  - {peer.open: {ref: followed, sealed: true, timeout: 60}, raises: RegionFailed}

a transfer that cannot run raises its cause:
  - broker.create: {size: 8, name: kv}
  - {broker.push: {region: kv, node: nobody, wait: 60}, raises: PeerNotFound}
  - {broker.push: {region: kv, node: studio-2, create: false, wait: 60}, raises: RegionNotFound}
  - {broker.push: {region: kv, node: studio-2, segments: []}, raises: InvalidRequest, saying: empty}
  - {broker.push: {region: kv, node: studio-2, transport: pigeon}, raises: InvalidRequest, saying: pigeon}
  - {broker.copy: {region: kv, destination: copy, segments: [[0, 0, 9]], wait: 60}, raises: OutOfRange}
  - {peer.regions: {}, returns: []}
  - far = peer.create: {size: 8, name: kv}
  - far.seal: {}
  - {broker.push: {region: kv, node: studio-2, wait: 60}, raises: RegionSealed}
  - {broker.transfer: {transfer_id: t_never_1}, raises: TransferNotFound}

a running transfer outlasts a wait and can be cancelled:
  - broker.create: {size: 200MiB, name: large}
  - cable.slow: {}
  - push = broker.push: {region: large, node: studio-2}
  - {push.wait: {timeout: 0.01}, raises: Deadline, saying: still running}
  - {push.refresh: {}, returns: {state: running, error: null}}
  - seen = other.transfer: {transfer_id: $push.id}
  - {seen.cancel: {}, returns: {state: cancelled, error: TransferCancelled}}
  - {push.wait: {}, raises: TransferCancelled}

transfers() lists the newest 100 in Python and up to 10,000 in Java:
  - broker.create: {size: 1, name: r}
  - {broker.copy: {region: r, destination: copy, wait: 60}, times: 101}
  - {broker.transfers: {}, returns: {99: {state: succeeded}, 100: null}, only: python}
  - {broker.transfers: {}, returns: {100: {state: succeeded}}, only: java}

# Broadcasts

a broadcast reaches the peer, and a second skips what is there:
  - region = broker.create: {size: 3, name: r}
  - region.write: {data: abc, offset: 0}
  - region.seal: {}
  - first = broker.push_to_all: {region: r}
  - first.wait: {}
    returns: &delivered
      {state: succeeded, bytes: 3, bytes_done: 3, bytes_skipped: 0, error: null,
       nodes: [{node: studio-2, from: studio-1, state: succeeded}]}
  - {other.broadcast: {broadcast_id: $first.id}, returns: *delivered}
  - arrived = peer.open: {ref: r, sealed: true}
  - {arrived.read: {offset: 0, length: 3}, returns: abc}
  - second = broker.push_to_all: {region: r, nodes: [studio-2], transport: tcp, timeout_ms: 60000}
  - {second.wait: {}, returns: {state: succeeded, bytes_done: 0, bytes_skipped: 3}}

a bad broadcast is refused:
  - region = broker.create: {size: 8, name: draft}
  - {broker.push_to_all: {region: draft}, raises: ConditionNotMet, saying: not sealed}
  - region.seal: {}
  - {broker.push_to_all: {region: draft, nodes: [nobody]}, raises: PeerNotFound, saying: nobody}
  - {broker.push_to_all: {region: absent}, raises: RegionNotFound}
  - {broker.pull_model: {name: absent, node: studio-2}, raises: RegionNotFound}
  - {broker.broadcast: {broadcast_id: b_never_1}, raises: TransferNotFound, saying: no broadcast}
  - {peer.regions: {}, returns: []}

a broadcast that fails before the broker answers raises at the start in Python and at the wait in Java:
  - ours = broker.create: {size: 1, name: r}
  - ours.seal: {}
  - theirs = peer.create: {size: 2, name: r}
  - theirs.seal: {}
  - {broker.push_to_all: {region: r, wait: 60}, raises: NameTaken, only: python}
  - {failed = broker.push_to_all: {region: r}, only: java}
  - {failed.wait: {}, raises: NameTaken, only: java}
  - {failed.refresh: {}, returns: {state: failed, error: NameTaken, nodes: [{state: failed}]}, only: java}
  - {peer.regions: {}, returns: [{id: $theirs.id}]}

a running broadcast outlasts a wait and can be cancelled:
  - region = broker.create: {size: 200MiB, name: large}
  - region.seal: {}
  - cable.slow: {}
  - push = broker.push_to_all: {region: large}
  - {push.wait: {timeout: 0.01}, raises: Deadline, saying: still running}
  - seen = other.broadcast: {broadcast_id: $push.id}
  - {seen.cancel: {}, returns: {state: cancelled, error: TransferCancelled}}
  - {push.wait: {}, raises: TransferCancelled}

# The node

the node reports on itself:
  - region = broker.create: {size: 1}
  - {broker.node: {}, returns: {node: studio-1}}
  - {broker.holds: {}, returns: [{region: $region.id}], only: socket}
  - {broker.holds: {}, returns: [], only: http}
  - {broker.peers: {}, returns: [{node: studio-2, state: up}]}
  - {broker.topology: {}, returns: {nodes: [studio-1, studio-2], links: [{transport: tcp, state: up}]}}
  - {broker.health: {}, returns: {status: UP}}
  - {broker.models: {}, returns: []}
  - {broker.tensors: {name: absent}, raises: RegionNotFound}
  - {broker.unload: {name: absent}, raises: RegionNotFound}
