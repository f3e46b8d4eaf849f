"""CUDA tensors over a region's pages. These need an NVIDIA GPU."""

import pytest

import boltmem
from boltmem._local import cuda as driver
from brokers import eventually
from support import MIB, await_release, extra, is_held, run_worker


@pytest.fixture
def torch():
    torch = extra("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return torch


@pytest.fixture
def driver_calls(monkeypatch):
    calls, call = [], driver._call

    def recorded(function, *arguments):
        call(function, *arguments)
        calls.append(function)

    monkeypatch.setattr(driver, "_call", recorded)
    return calls


def test_without_a_device_the_error_says_so(broker, monkeypatch):
    monkeypatch.setattr(extra("torch").cuda, "is_available", lambda: False)
    with pytest.raises(boltmem.CannotShareError, match="no CUDA device"):
        broker.create(8).torch(device="cuda")


def test_a_kernels_writes_are_seen_by_another_process(torch, alpha, broker):
    tensor = broker.create(shape=(4, MIB), dtype="int32", name="from-gpu").torch(device="cuda")
    assert tensor.is_cuda
    torch.arange(4 * MIB, out=tensor.view(-1))
    tensor.mul_(3)
    torch.cuda.synchronize()
    code = """
        region = boltmem.connect().open("from-gpu")
        expected = np.arange(4 << 20, dtype=np.int32) * 3
        print(np.array_equal(region.numpy().ravel(), expected), region.read() == expected.tobytes())
        region.numpy()[:] = 2
    """
    assert run_worker(alpha, code) == "True True"
    assert tensor.sum().item() == 8 * MIB


def test_offset_shape_and_bfloat16(torch, broker):
    region = broker.create(shape=8, dtype="bfloat16")
    region.torch(offset=4, shape=(2, 2), device="cuda:0").fill_(1.5)
    torch.cuda.synchronize()
    assert region.torch().tolist() == [0, 0, 1.5, 1.5, 1.5, 1.5, 0, 0]
    assert region.torch().is_pinned()
    copied = region.torch(device="cuda", copy=True)
    region.torch().zero_()
    assert (copied.is_cuda, copied.sum().item()) == (True, 6)


def test_a_slab_is_registered_once_and_unregistered_when_retired(torch, small_broker, driver_calls):
    regions = [small_broker.create("64KiB"), small_broker.create("64KiB")]
    for region in regions * 2:
        region.torch(device="cuda").add_(1)
    assert driver_calls.count("cuMemHostRegister_v2") == 1
    for region in regions:
        region.delete()
    small_broker.create("8MiB")
    eventually(lambda: "cuMemHostUnregister" in driver_calls, "the slab to be unregistered")


def test_a_hold_outlasts_the_tensor_and_its_queued_kernels(torch, broker):
    region = broker.create(MIB)
    piece = region.torch(device="cuda")[1:]
    region.close()
    assert is_held(broker, region.id)
    piece.fill_(1)
    torch.cuda._sleep(10**9)
    piece.fill_(2)
    del piece
    assert torch.cuda.current_stream().query()
    await_release(broker, region.id)


def test_a_kernel_reads_a_sealed_region_but_cannot_write_it(torch, alpha, broker):
    region = broker.create(MIB, name="weights")
    region.numpy()[:] = 1
    region.seal()
    # The fault ruins the CUDA context, so it happens in another process.
    code = """
        import torch
        tensor = boltmem.connect().open("weights").torch(device="cuda")
        print(tensor.sum().item())
        try:
            tensor.add_(1)
            torch.cuda.synchronize()
        except RuntimeError:
            print("fault")
    """
    assert run_worker(alpha, code).split() == [str(MIB), "fault"]
    assert (region.numpy() == 1).all()


def test_a_put_goes_from_the_gpu_into_a_slab_that_is_registered_once(torch, broker, driver_calls):
    cache = broker.prefix_cache({"test": "from the GPU"})
    values = torch.randn(3, 64, 512, dtype=torch.bfloat16, device="cuda").transpose(1, 2)
    keys = [cache.keys([number] * 256)[0] for number in range(3)]
    for key, entry in zip(keys, values, strict=True):
        assert cache.put(key, entry)
        with cache.lookup([key]) as hit:
            assert hit[0].numpy().tobytes() == entry.contiguous().view(torch.uint8).cpu().numpy().tobytes()
    assert driver_calls.count("cuMemHostRegister_v2") == 1
    cache.clear()
