"""Takes both brokers' URLs and the token. Sends the file "sent" from the first to the second, and writes "received"."""

import sys
from pathlib import Path

import openapi_client as api

first, second = (api.ApiClient(api.Configuration(host=url, access_token=sys.argv[3])) for url in sys.argv[1:3])
regions = api.RegionsApi(first)
sent = Path("sent").read_bytes()
regions.create_region(api.CreateRegion(name="kv", size=api.Size(len(sent))))
regions.write_region("kv", sent)
regions.seal_region("kv")

transfers = api.TransfersApi(first)
push = api.StartTransfer(
    source=api.TransferSource(region="kv"),
    destination=api.TransferDestination(node="studio-2", region="pushed", create=True),
)
print(transfers.get_transfer(transfers.start_transfer(push).id, wait_ms=60_000).state.value)
Path("received").write_bytes(api.RegionsApi(second).read_region("pushed"))

print(api.BroadcastsApi(first).start_broadcast(api.StartBroadcast(region="kv"), wait_ms=60_000).state.value)
try:
    regions.create_region(api.CreateRegion(size=api.Size(1 << 40)))
except api.ApiException as refused:
    print(refused.body)

# The client checks each reply against the document as it reads it.
node = api.NodeApi(first)
node.get_node()
node.list_devices()
node.list_peers()
node.get_topology()
node.list_slabs()
regions.list_regions()

cache = api.PrefixCacheApi(first)
key = "5e" * 32
assert cache.put_cache_entry(key, sent).stored
(entry,) = cache.look_up_cache(api.CacheLookup(keys=[key], pin_ms=0)).entries
assert cache.read_cache_entry(entry.key) == sent
assert cache.get_cache().entries == cache.clear_cache().entries == 1
