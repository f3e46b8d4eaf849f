"""Views through numpy, memoryview and DLPack."""

import sys

import numpy as np
import pytest

import boltmem
from support import extra, run_worker

needs_dlpack_1 = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="needs a newer numpy")


def test_views_share_memory_with_each_other_and_with_http(broker):
    region = broker.create(shape=(2, 3), dtype="int32")
    region.numpy()[1] = [4, 5, 6]
    region.memoryview()[0] = 9
    assert np.from_dlpack(region).tolist() == [[9, 0, 0], [4, 5, 6]]
    assert region.memoryview(shape=(3, 2)).tolist() == [[9, 0], [0, 4], [5, 6]]
    assert region.read() == np.array([9, 0, 0, 4, 5, 6], np.int32).tobytes()
    assert np.from_dlpack(region).ctypes.data == region.numpy().ctypes.data


@pytest.mark.parametrize(
    ("options", "shape", "dtype"),
    [
        ({}, (4, 6), "float32"),
        ({"dtype": "uint8"}, (96,), "uint8"),
        ({"offset": 16}, (20,), "float32"),
        ({"shape": (-1, 2)}, (12, 2), "float32"),
        ({"offset": 3, "shape": 5, "dtype": np.int16}, (5,), "int16"),
        ({"offset": 8, "shape": ()}, (), "float32"),
        ({"offset": 96}, (0,), "float32"),
    ],
)
@pytest.mark.parametrize("copy", [False, True])
def test_offset_shape_and_dtype(broker, options, shape, dtype, copy):
    region = broker.create(shape=(4, 6), dtype="float32")
    content = bytes(range(96))
    region.write(content)
    view = region.numpy(**options, copy=copy)
    assert (view.shape, view.dtype) == (shape, dtype)
    assert view.tobytes() == content[options.get("offset", 0) :][: view.nbytes]
    assert np.shares_memory(view, region.numpy()) == (not copy and view.size > 0)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"offset": -1}, boltmem.OutOfRangeError),
        ({"offset": 11}, boltmem.OutOfRangeError),
        ({"offset": 1, "shape": 10}, boltmem.OutOfRangeError),
        ({"shape": (np.int64(2**32), np.int64(2**32))}, boltmem.OutOfRangeError),
        ({"shape": (-2, -2)}, boltmem.InvalidRequestError),
        ({"shape": (0, -1)}, boltmem.InvalidRequestError),
        ({"dtype": "float32"}, boltmem.InvalidRequestError),
        ({"dtype": object}, boltmem.InvalidRequestError),
        ({"offset": 1.0}, boltmem.InvalidRequestError),
    ],
)
def test_a_view_cannot_leave_its_region(broker, options, error):
    with pytest.raises(error):
        broker.create(10).numpy(**options)


def test_bfloat16_comes_from_ml_dtypes(broker):
    ml_dtypes = extra("ml_dtypes")
    region = broker.create(shape=2, dtype=ml_dtypes.bfloat16)
    region.numpy()[:] = [1.0, -2.0]
    assert region.numpy(dtype="uint16").tolist() == [0x3F80, 0xC000]
    region.write(np.array([3, 4], ml_dtypes.bfloat16))
    assert region.numpy().tolist() == [3, 4]


@pytest.mark.parametrize(("view", "package"), [("numpy", "ml_dtypes"), ("torch", "torch"), ("mlx", "mlx.core")])
def test_a_missing_package_is_named(broker, monkeypatch, view, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises((ImportError, boltmem.InvalidRequestError), match=r"[Ii]nstall.*" + package.partition(".")[0]):
        getattr(broker.create(shape=2, dtype="bfloat16"), view)()


def test_sealing_makes_old_and_new_arrays_read_only(broker):
    region = broker.create(8)
    earlier, through_another = region.numpy(), broker.open(region).numpy()
    region.seal()
    for array in (earlier, through_another, region.numpy()):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        region.numpy().flags.writeable = True
    assert region.memoryview().readonly
    assert region.numpy(copy=True).flags.writeable


def test_a_seal_by_another_process_is_seen_by_the_next_view(alpha, broker):
    region = broker.create(8, name="theirs")
    earlier = region.numpy()
    run_worker(alpha, 'boltmem.connect().open("theirs").seal()')
    assert not region.numpy().flags.writeable
    assert not earlier.flags.writeable


@needs_dlpack_1
def test_dlpack_marks_a_sealed_region_read_only(broker):
    region = broker.create(8)
    np.from_dlpack(region.dlpack(offset=4))[:] = 1
    array = np.from_dlpack(region.seal())
    assert array.tolist() == [0, 0, 0, 0, 1, 1, 1, 1]
    assert not array.flags.writeable


def test_a_failed_region_gives_no_view(broker, remote):
    region = broker.create(8)
    remote.get(region.id).fail("half written")
    with pytest.raises(boltmem.RegionFailedError, match="half written"):
        region.numpy()
