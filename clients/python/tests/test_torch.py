"""PyTorch tensors on the CPU."""

import pytest

import boltmem
from support import extra, linux_only


@pytest.fixture
def torch():
    return extra("torch")


@pytest.mark.parametrize(
    "name", ["bool", "int8", "int64", "float16", "bfloat16", "float64", "complex64", "float8_e5m2"]
)
def test_a_tensor_shares_the_regions_memory(broker, torch, name):
    dtype = getattr(torch, name)
    region = broker.create(shape=(2, 4), dtype=dtype)
    values = torch.arange(8).reshape(2, 4).to(dtype)
    tensor = region.torch().copy_(values)
    assert region.read() == values.view(torch.uint8).numpy().tobytes()
    row = region.torch(offset=4 * dtype.itemsize, shape=(2, 2))
    assert (row.dtype, row.shape, row.data_ptr()) == (dtype, (2, 2), tensor[1].data_ptr())


@pytest.mark.parametrize("name", ["float32", "bfloat16"])
def test_dlpack_carries_the_dtype(broker, torch, name):
    region = broker.create(shape=(2, 3), dtype=name)
    for tensor in (torch.from_dlpack(region), torch.from_dlpack(region.__dlpack__())):
        assert (tensor.dtype, tensor.shape) == (getattr(torch, name), (2, 3))
        tensor.add_(1.5)
    assert region.torch().tolist() == [[3.0] * 3] * 2


@linux_only
def test_a_write_to_one_tensor_of_a_sealed_region_reaches_no_other(broker, torch):
    region = broker.create(64 << 10).seal()
    views = [region.torch(offset=offset, shape=8) for offset in (0, 4, 16 << 10, 0, 16 << 10, 48 << 10)]
    for number, view in enumerate(views):
        view.add_(number + 1)
    assert [view.tolist() for view in views] == [[number + 1] * 8 for number in range(6)]


@linux_only
def test_no_write_to_a_tensor_reaches_a_sealed_region(broker, torch):
    region = broker.create(shape=5000, dtype="float32")
    region.numpy()[:] = range(5000)
    region.seal()
    for tensor in (region.torch(offset=8000), torch.from_dlpack(region.dlpack(offset=8000))):
        assert tensor.tolist() == list(range(2000, 5000))
        tensor.zero_()
    assert region.numpy().tolist() == region.torch().tolist() == list(range(5000))


def test_what_cannot_be_shared_needs_copy(broker, torch):
    region = broker.create(9)
    region.write(torch.tensor([1.0, 2.0]).numpy(), offset=1)
    with pytest.raises(boltmem.CannotShareError, match="multiple"):
        region.torch(offset=1, dtype="float32")
    with pytest.raises(boltmem.CannotShareError, match="copy=True"):
        region.torch(device="meta")
    with pytest.raises(boltmem.InvalidRequestError, match="gpu7"):
        region.torch(device="gpu7")
    assert region.torch(offset=1, dtype="float32", copy=True).tolist() == [1.0, 2.0]
    region.torch(copy=True).zero_()
    assert any(region.read())


def test_empty_and_scalar_tensors(broker, torch):
    region = broker.create(shape=2, dtype="int32")
    region.torch(offset=4, shape=()).fill_(7)
    assert region.numpy().tolist() == [0, 7]
    assert region.torch(shape=(0, 3)).shape == (0, 3)
