"""The hand-off of a KV cache from a producer process on alpha to a consumer on beta."""

import numpy as np
import pytest

import boltmem
from brokers import eventually
from support import await_release, names, next_line, run_worker, worker

_SIXTEEN_REQUESTS = """
        from concurrent.futures import ThreadPoolExecutor
        import threading
        REQUESTS, LAYERS, WORDS = 16, 32, 32 << 10
        broker = boltmem.connect()
        everyone = threading.Barrier(REQUESTS, timeout=120)

        def expected(request, layer):
            return np.arange(WORDS, dtype="uint64") + ((1 + request * LAYERS + layer) << 32)
"""
_PRODUCER = """
        def produce(request):
            cache = broker.create(shape=(LAYERS, WORDS), dtype="uint64", name=f"kv-{request}")
            transfers = []
            for layer in range(LAYERS):
                if layer == LAYERS - 1:
                    everyone.wait()
                    broker.open("half-read", timeout=120)
                cache.numpy()[layer] = expected(request, layer)
                # A short last piece carries the signal, and would overtake the long one if order were not kept.
                start, length = layer * WORDS * 8, WORDS * 8 - 8
                transfers.append(broker.push(cache, "beta", segments=[(start, start, length)]))
                tail = [(start + length, start + length, 8)]
                transfers.append(broker.push(cache, "beta", segments=tail, signal=layer + 1, seal=layer == LAYERS - 1))
            return sum(transfer.wait(120).bytes_done for transfer in transfers)

        with ThreadPoolExecutor(REQUESTS) as pool:
            print(sum(pool.map(produce, range(REQUESTS))))
"""
_CONSUMER = """
        def consume(request):
            cache = broker.open(f"kv-{request}", timeout=120)
            layers, checked, right = cache.numpy(), 0, 0
            while checked < LAYERS:
                signal = cache.wait(signal=checked + 1, timeout=120).signal_value
                # The newest layer first: it is the one that could be late.
                right += sum(np.array_equal(layers[n], expected(request, n)) for n in reversed(range(checked, signal)))
                if checked < LAYERS // 2 <= signal and everyone.wait() == 0:
                    broker.push(broker.create(1, name="half-read"), "alpha").wait(120)
                checked = signal
            return right if cache.sealed else 0

        print("ready")
        with ThreadPoolExecutor(REQUESTS) as pool:
            print(sum(pool.map(consume, range(REQUESTS))))
"""


def test_no_signal_is_ahead_of_its_bytes_with_sixteen_requests_in_flight(alpha, broker, beta, peer):
    """No request ends until the consumer has read half of every one, so all 16 are in flight together."""
    with worker(beta, _SIXTEEN_REQUESTS + _CONSUMER) as consumer:
        assert next_line(consumer) == "ready"
        assert run_worker(alpha, _SIXTEEN_REQUESTS + _PRODUCER) == str(16 * 32 * (256 << 10))
        assert next_line(consumer) == str(16 * 32)


@pytest.mark.parametrize("is_pushing", [False, True], ids=["between layers", "while pushing"])
def test_the_consumer_hears_of_a_killed_producer_and_nothing_is_left(alpha, broker, peer, is_pushing):
    code = f"""
        broker = boltmem.connect()
        cache = broker.create("32MiB", name="doomed")
        first = broker.push(cache, "beta", segments=[(0, 0, 1 << 20)], signal=1, follow=True).wait(120)
        print(cache.id)
        while {is_pushing}:
            broker.push(cache, "beta", first.destination_id, create=False, signal=2, wait=0.001)
        sys.stdin.read()
    """
    with worker(alpha, code) as producer:
        source_id = next_line(producer)
        cache = peer.open("doomed", signal=1 + is_pushing, timeout=120)
        producer.kill()
        # A wait that ran out would raise ConditionNotMetError instead.
        with pytest.raises(boltmem.RegionFailedError, match=r"source went|did not succeed"):
            cache.wait(signal=32, timeout=2)
    with pytest.raises(boltmem.RegionFailedError):
        peer.open("doomed", signal=32, timeout=2)
    cache.close()
    eventually(lambda: names(broker) == names(peer) == [], "both regions to go")
    await_release(broker, source_id)
    await_release(peer, cache.id)


@pytest.mark.parametrize("block_bytes", [512, pytest.param(32 << 10, marks=pytest.mark.long)])
def test_a_paged_cache_of_100_000_blocks_shuffled_on_both_sides(broker, peer, block_bytes):
    count, words = 100_000, block_bytes // 8
    random = np.random.default_rng(5)
    sources, destinations = random.permutation(count), random.permutation(count)
    with broker.create(shape=(count, words), dtype="uint64", name="paged") as cache:
        np.add(np.arange(count, dtype="uint64")[:, None] * words, np.arange(words, dtype="uint64"), out=cache.numpy())
        segments = np.stack([sources, destinations, np.ones(count, int)], axis=1) * block_bytes
        transfer = broker.push(cache, "beta", segments=segments, signal=1)
        with peer.open("paged", signal=1, timeout=300) as arrived:
            for batch in np.array_split(np.arange(count), 100):
                assert np.array_equal(arrived.numpy()[destinations[batch]], cache.numpy()[sources[batch]])
    assert transfer.wait(60).bytes_done == count * block_bytes
