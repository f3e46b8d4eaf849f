"""MLX arrays. MLX shares memory only on Metal, so elsewhere a stand-in plays that one part."""

import sys
import types

import numpy as np
import pytest

import boltmem
from boltmem import _mlx_check
from boltmem.engines import _doctor
from support import await_release, extra, is_held, names


@pytest.fixture
def mx():
    return extra("mlx.core")


@pytest.fixture
def sharing_mlx(monkeypatch):
    """numpy in MLX's clothes: like MLX on Metal, it wraps only whole 16 KiB pages. Gives the lengths wrapped."""
    wrapped = []

    def asarray(pages, *, copy):
        assert copy is False
        wrapped.append(pages.nbytes)
        return pages

    module = types.SimpleNamespace(__version__="stand-in", asarray=asarray, eval=id, float32=np.dtype("float32"))
    monkeypatch.setitem(sys.modules, "mlx.core", module)
    return wrapped


@pytest.mark.parametrize("name", ["bool", "uint8", "int32", "int64", "float16", "bfloat16", "float32", "float64"])
def test_a_copy_has_the_regions_values_and_dtype(broker, mx, name):
    dtype = mx.bool_ if name == "bool" else getattr(mx, name)
    with mx.stream(mx.cpu):
        values = mx.arange(6).reshape(2, 3).astype(dtype)
        region = broker.create(shape=(2, 3), dtype=dtype)
        region.write(np.array(values.view(mx.uint8)))
        array = region.mlx(copy=True)
        assert array.dtype == dtype
        assert mx.array_equal(array, values)
        assert mx.array_equal(region.mlx(offset=3 * dtype.size, copy=True), values[1])


def test_an_array_shares_memory_or_is_refused(broker, mx):
    region = broker.create(shape=4096, dtype="float32")
    if mx.metal.is_available():
        array = region.mlx(offset=4)
        region.numpy()[:] = 2
        assert array.sum().item() == 2 * 4095
    else:
        with pytest.raises(boltmem.CannotShareError, match=r"Metal.*copy=True"):
            region.mlx()


@pytest.mark.parametrize("sealed", [False, True])
def test_the_doctors_check_tells_sharing_from_copying(alpha, broker, sharing_mlx, monkeypatch, sealed):
    monkeypatch.setenv("BOLTMEM_URL", alpha.url)
    stand_in = sys.modules["mlx.core"]
    stand_in.int32, stand_in.metal = np.dtype("int32"), types.SimpleNamespace(is_available=lambda: True)
    assert _mlx_check.check(sealed=sealed)[0] == "PASSED"
    stand_in.asarray = lambda pages, copy: pages.copy()
    assert _mlx_check.check(sealed=sealed)[0] == "FAILED"
    stand_in.metal.is_available = lambda: False
    assert _mlx_check.check(sealed=sealed) == ("SKIPPED", "MLX stand-in has no Metal here")
    assert names(broker) == []


def test_the_doctor_says_whether_mlx_shares(alpha, sharing_mlx, monkeypatch):
    monkeypatch.setenv("BOLTMEM_URL", alpha.url)
    stand_in = sys.modules["mlx.core"]
    stand_in.int32, stand_in.metal = np.dtype("int32"), types.SimpleNamespace(is_available=lambda: True)
    assert _doctor.check("mlx")["status"] == "ok"
    stand_in.asarray = lambda pages, copy: pages.copy()
    copying = _doctor.check("mlx")
    assert copying["status"] == "warning"
    assert "copied the memory" in copying["detail"]
    monkeypatch.setenv("BOLTMEM_SOCKET", "/no/such/socket")
    assert _doctor.check("mlx")["status"] == "notMeasured"


def test_an_mlx_that_copies_silently_is_caught(broker, mx, monkeypatch):
    monkeypatch.setattr(mx, "asarray", lambda pages, copy: mx.array(pages), raising=False)
    with pytest.raises(boltmem.CannotShareError, match="copied"):
        broker.create(shape=100, dtype="bfloat16").mlx(offset=2)


def test_what_mlx_lacks_is_named(broker, mx):
    region = broker.create(16)
    with pytest.raises(boltmem.CannotShareError, match="float64"):
        region.mlx(dtype="float64")
    with pytest.raises(boltmem.InvalidRequestError, match="complex128"):
        region.mlx(dtype="complex128", copy=True)


def test_a_view_within_pages_is_a_slice_of_whole_ones(broker, sharing_mlx):
    region = broker.create(shape=10_000, dtype="float32")
    array = region.mlx(offset=20_000, shape=(2, 2000))
    region.numpy()[:] = range(10_000)
    assert array.ravel().tolist() == list(range(5000, 9000))
    region.mlx(offset=20_000, shape=(2, 2000))
    assert sharing_mlx == [32 << 10]


def test_the_second_reference_lasts_until_the_region_is_closed_and_the_array_gone(broker, sharing_mlx):
    forgotten = broker.create(shape=4, dtype="float32")
    forgotten.mlx()
    forgotten_id = forgotten.id
    del forgotten
    assert is_held(broker, forgotten_id)

    region = broker.create(shape=4, dtype="float32")
    piece = region.mlx()[1:]
    region.close()
    assert is_held(broker, region.id)
    del piece
    await_release(broker, region.id)
