"""Compares copies between a region and the GPU with copies to and from PyTorch's pinned memory.

It starts a broker of its own from the jar, and exits with 1 if a copy from the region falls below --min-ratio.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import torch  # type: ignore[import-not-found, unused-ignore]

import boltmem
from brokers import BrokerProcess

Rates = dict[str, float]


def seconds(action: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    action()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def rates(tensors: dict[str, torch.Tensor], copy: Callable[[torch.Tensor], object], rounds: int) -> Rates:
    """Median GB/s for each tensor. They take turns, so that drift hits all alike; the first round only warms up."""
    times = [{name: seconds(partial(copy, tensor)) for name, tensor in tensors.items()} for _ in range(rounds + 1)]
    return {
        name: tensor.nbytes / statistics.median(row[name] for row in times[1:]) / 1e9
        for name, tensor in tensors.items()
    }


def measure(broker: boltmem.Broker, size: int, rounds: int) -> tuple[Rates, Rates]:
    gpu = torch.randint(256, (size,), dtype=torch.uint8, device="cuda")
    pinned = torch.empty(size, dtype=torch.uint8, pin_memory=True).copy_(gpu)
    region, sealed, unregistered = (broker.create(size) for _ in range(3))
    for each in (region, sealed, unregistered):
        each.torch().copy_(pinned)
    print(f"Registering the slab took {seconds(lambda: region.torch(device='cuda')):.3f} s")
    writable = {
        "pinned": pinned,
        "region, CUDA tensor": region.torch(device="cuda"),
        "region, CPU tensor": region.torch(),
        "unregistered region": unregistered.torch(),
    }
    readable = writable | {"sealed region, CUDA tensor": sealed.seal().torch(device="cuda")}
    for name, tensor in readable.items():
        if not torch.equal(gpu.zero_().copy_(tensor).cpu(), pinned):
            sys.exit(f"The copy from {name} has the wrong bytes.")
    to_gpu = rates(readable, lambda tensor: gpu.copy_(tensor, non_blocking=True), rounds)
    return to_gpu, rates(writable, lambda tensor: tensor.copy_(gpu, non_blocking=True), rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024, help="the size of each copy")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--min-ratio", type=float, default=0.95)
    options = parser.parse_args()
    if options.mib < 1 or options.rounds < 1:
        parser.error("--mib and --rounds must be at least 1")
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device.")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {options.mib} MiB, {options.rounds} rounds")

    # One slab for each region, so that registering one leaves the others alone.
    settings = {"boltmem.slab-size": f"{options.mib}MB", "boltmem.capacity": f"{3 * options.mib}MB"}
    with BrokerProcess("bench", settings) as server, boltmem.connect(server.url, local=True) as broker:
        to_gpu, from_gpu = measure(broker, options.mib << 20, options.rounds)

    for title, results in (("To the GPU", to_gpu), ("From the GPU", from_gpu)):
        print(title)
        for name, rate in results.items():
            print(f"  {name:28}{rate:6.1f} GB/s  {rate / results['pinned']:.3f} of pinned")
    slowest = min(rate for name, rate in to_gpu.items() if not name.startswith("unregistered")) / to_gpu["pinned"]
    if slowest < options.min_ratio:
        sys.exit(f"A copy from a region reached {slowest:.3f} of pinned memory, below {options.min_ratio}.")


if __name__ == "__main__":
    main()
