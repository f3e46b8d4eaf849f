"""1 GiB of cache entries from a peer over loopback TCP, beside one plain transfer, Valkey and Mooncake Store."""

from __future__ import annotations

import functools
from collections.abc import Callable

from harness import rig
from harness.rig import GIB
from harness.rows import Row, Target, in_turns
from suite import cache_stores
from suite.cache_reading import ROOM_FOR_ONE, WORK, Prompts

ROUNDS = 7
WARM_UPS = 3
HOLDER = {"boltmem.capacity": 4 * GIB, "boltmem.cache.memory": 3 * GIB}


def measure() -> list[Row]:
    cache_stores.check_installed()
    with rig.pair("cache", HOLDER, ROOM_FOR_ONE) as (holder, reader), cache_stores.running() as store_rate:
        source, destination = holder.create(GIB), reader.create(GIB)
        sent, received = rig.fill_distinct(source.numpy()), destination.numpy()
        prompts = Prompts(reader, sent)
        list(prompts.put_each(holder))

        def transfer() -> float:
            received[::4096] ^= 0xFF  # No page of an earlier round can pass for this one's.
            seconds = rig.seconds(lambda: reader.pull(source, source.node, destination, wait=60).wait())
            rig.check_equal(received, sent, "the destination")
            return GIB / seconds

        contenders: dict[str, Callable[[], float]] = {"cache": lambda: prompts.rate_from(source.node), "pull": transfer}
        contenders |= {name: functools.partial(store_rate, name) for name in cache_stores.READERS}
        rates = in_turns(contenders, ROUNDS, WARM_UPS)

    peers = [
        ("pull", "one plain transfer", Target("at least", 0.9)),
        ("valkey", "Valkey, with valkey-py and libvalkey", Target("at least", 2)),
        ("valkey-bare", "Valkey, from a bare socket into place", None),
        ("mooncake", "Mooncake Store over TCP", Target("at least", 1)),
    ]
    return [
        Row(f"{WORK} from a peer", "B/s", rates["cache"], peer, rates[name], target) for name, peer, target in peers
    ]
