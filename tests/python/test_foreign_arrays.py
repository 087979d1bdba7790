"""Arrays that need more than a pointer, and a Tensor as a Python container."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import restride

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "I;16", "I;16B", "F", "1"])
def test_a_pillow_image(mode):
    pillow = pytest.importorskip("PIL.Image")
    image = pillow.fromarray(RANDOM.integers(0, 256, (4, 6, 3), "u1")).convert("L" if mode[0] == "I" else "RGB")
    image = image.convert("I").convert(mode) if mode[0] == "I" else image.convert(mode)
    expected = np.asarray(image)
    axes = "HWC"[: expected.ndim]
    assert_array_equal(restride.wrap(image, axes).to(axes[::-1], dtype="float32"), expected.T)


def test_an_object_with_only_an_array_method():
    x = RANDOM.random((4, 6))
    tensor = restride.wrap(pytest.importorskip("xarray").DataArray(x), "HW")
    assert tensor.data_ptr() == x.ctypes.data
    assert_array_equal(tensor.to("WH"), x.T)


@pytest.mark.parametrize("code", ["i2", "u4", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_the_other_byte_order_is_swapped_on_the_way(code, tmp_path):
    native = (RANDOM.random((37, 131, 3)) * 300 + (RANDOM.random(3) * 1j if code[0] == "c" else 0)).astype(code)
    tensor = restride.wrap(native.astype(native.dtype.newbyteorder())[::-1], "HWC").flip("H")
    for axes, order in [("HWC", (0, 1, 2)), ("CHW", (2, 0, 1)), ("WHC", (1, 0, 2))]:
        assert_array_equal(np.asarray(tensor.to(axes)), native.transpose(order), strict=True)
    assert_array_equal(pickle.loads(pickle.dumps(tensor)), native)
    if code[0] != "c":
        assert_array_equal(tensor.to("CHW", dtype="float64", scale=2), native.transpose(2, 0, 1).astype("f8") * 2)
    restride.save(tmp_path / "x.npy", tensor)
    assert_array_equal(np.load(tmp_path / "x.npy"), native, strict=True)
    with pytest.raises(ValueError, match="copy"):
        tensor.to("HWC", copy=False)
    with pytest.raises(BufferError, match="byte order"):
        np.from_dlpack(tensor)


@pytest.mark.gpu
def test_the_other_byte_order_is_swapped_on_the_way_to_a_gpu():
    x = RANDOM.random((37, 131, 3)).astype(">f4")
    assert_array_equal(restride.wrap(x, "HWC").to("CHW", device=0).to("CHW", device="cpu"), x.transpose(2, 0, 1))


def test_indexing_is_numpys():
    x = RANDOM.random((4, 5, 6))
    tensor = restride.wrap(x, "CHW")
    for key in [
        1,
        -1,
        np.s_[::-2],
        np.s_[1:3, -2],
        np.s_[..., 4:0:-3],
        np.s_[2, ..., 1],
        np.s_[9:, :2],
        np.int8(2),
        (),
    ]:
        assert_array_equal(np.asarray(tensor[key]), x[key], strict=True)
    assert len(tensor) == 4 and [row.axes for row in tensor] == ["HW"] * 4 and tensor[:0]
    assert restride.shares_memory(tensor[:, 2], tensor) and tensor[:, 2].axes == "CW"
    for key, error in [(4, IndexError), ((0, 0, 0, 0), IndexError), ([0, 1], TypeError), (None, TypeError)]:
        with pytest.raises(error):
            tensor[key]


def test_a_pickle_keeps_the_axes_the_order_and_the_blocks():
    tensor = restride.wrap(RANDOM.random((4, 6, 3)), "HWC")
    for given in (tensor.view("CHW"), tensor.slice("W", 5, 0, -2), tensor.to("CHW[C4]"), tensor[:0], tensor[1, 2, 0]):
        for back in (pickle.loads(pickle.dumps(given)), copy.deepcopy(given)):
            assert (back.axes, back.shape, back.block, back.writable) == (given.axes, given.shape, given.block, True)
            assert_array_equal(back, given)
    assert pickle.loads(pickle.dumps(tensor.view("CHW"))).order == "HWC"
