# Each error code: when it comes, and an example of its detail. Any call may give those with `anyCall`.
invalid_request:
  anyCall: true
  when: A field or parameter is unknown, missing or impossible.
  detail: 'Unknown field "valeu". The fields here are: value.'
unauthorized:
  anyCall: true
  when: The broker has a token, and the call does not show it.
  detail: 'This broker needs the header "Authorization: Bearer TOKEN".'
forbidden:
  anyCall: true
  when: The token is the one for metrics; or there is no token, and `Host` or `Origin` is not this machine.
  detail: The metrics token is good for /actuator/prometheus only.
region_not_found:
  when: No region has this id or name.
  detail: Node studio-1 has no region "kv-43". It was never made, or it has expired or been deleted.
transfer_not_found:
  when: This node did not accept it, or no longer remembers it.
  detail: Node studio-1 has no transfer "t_1". Ask the node that accepted it, which keeps up to the last 10000.
peer_not_found:
  when: No node of this name is known.
  detail: 'Node studio-1 has no peer named "studio-3". Its peers that are up: studio-2. See GET /peers and boltmem.peers.'
connection_not_found:
  when: It has expired, or was never made.
  detail: There is no connection "c_1". It may have expired.
name_taken:
  when: Another region has this name.
  detail: The name kv-42 is taken by region r_t8b1kq5e0c7a19_1. Delete that one, or choose another name.
region_sealed:
  when: The region is read-only.
  detail: Region kv-42 is sealed, so it is read-only. Make a new one.
write_running:
  when: A region cannot be sealed while something writes to it.
  detail: Region kv-42 cannot be sealed while 1 uploads or transfers write to it. See GET /holds.
condition_not_met:
  when: The region lacks the signal or the seal that the call needs.
  detail: After 0 ms region kv-42 has signal 0 and is not sealed; the wait was for signal 9.
transfer_cancelled:
  when: It was cancelled while the call waited.
  detail: Transfer t_t8b1kq5e0c7a19_1 was cancelled.
earlier_transfer_failed:
  when: A transfer ahead of it, to the same region, was cancelled.
  detail: >-
    It was queued behind another. Transfer t_t8b1kq5e0c7a19_1 to region kv-42 did not succeed: Transfer
    t_t8b1kq5e0c7a19_1 was cancelled.
region_gone:
  when: The region was deleted or expired during the call.
  detail: "Region kv-42 is gone: it was deleted."
region_failed:
  when: The region has been marked failed.
  detail: "Region scratch has failed: The prefill ran out of memory."
limit_exceeded:
  anyCall: true
  when: The call is past a stated limit.
  detail: "waitMs: 3600001 is above the limit of 3600000."
out_of_range:
  when: Bytes lie outside the region.
  detail: Segment [0, 0, 2048] ends at byte 2048 of the source, but region kv-42 has 1024 bytes.
requirement_not_met:
  when: This node lacks a device that the call requires.
  detail: >-
    RDMA over Thunderbolt has SEND and RECV only: no RC queue pairs, no READ or WRITE, and every rkey is 0. Use POST
    /transfers, and the brokers will move the bytes.
internal_error:
  anyCall: true
  when: A fault in the broker.
  detail: The request failed. The broker's log has the details.
peer_unavailable:
  when: The other node is down.
  detail: "Peer studio-2 is gone: closed at the other end. It is tried again by itself; see GET /peers."
link_failed:
  when: No link that the call may use works.
  detail: "The TCP stream from studio-1 failed: closed at the other end."
checksum_mismatch:
  when: Bytes failed their check, again and again.
  detail: >-
    Bytes that came over TCP from studio-1 failed their CRC32C check. Either the link damaged them, or the source was
    written to while it was being sent.
transfer_timeout:
  when: No byte moved for `timeoutMs`.
  detail: Peer studio-2 has been silent for longer than timeoutMs, 100. See GET /peers.
shutting_down:
  anyCall: true
  when: The broker is stopping.
  detail: Node studio-1 is shutting down.
no_room:
  when: There is not enough shared memory.
  detail: >-
    No room for 1 TiB: 16 KiB of the capacity of 256 MiB is in use, and the largest region that fits is 192 MiB. Delete
    regions, see GET /holds for deleted ones that are still held, or raise boltmem.capacity.
