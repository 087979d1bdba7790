"""MATLAB's files of versions 5 and 7 against SciPy."""

import numpy as np
import pytest
from science_support import as_npy, convert, headers, same, values

io = pytest.importorskip("scipy.io")


@pytest.mark.parametrize("compressed", [False, True])
def test_arrays_keep_matlabs_shape(restride, compressed):
    arrays = {
        f"a_{code}": values((3, 5, 2), code)
        for code in ["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "c8", "c16", "b1"]
    }
    arrays |= {"one": np.uint8([[7]]), "empty": np.zeros((0, 3)), "large": values((90, 70, 50), "c16")}
    io.savemat(restride.folder / "in.mat", arrays | {"text": "abc", "record": {"x": 1}}, do_compression=compressed)
    assert headers(restride, "in.mat")["a_f8"]["order"] == "F"
    with np.load(convert(restride, "in.mat", "out.npz", "--memory", "1M")) as got:
        assert list(got) == list(arrays)
        for name, array in arrays.items():
            same(got[name], array)
    assert "'text' (char), 'record' (struct)" in restride.messages
    flags = ("--select", "large", "--from", "HWC", "--to", "WCH", "--memory", "1M")
    same(as_npy(restride, "in.mat", *flags), arrays["large"].transpose(1, 2, 0))


def test_a_double_that_is_stored_as_bytes_is_widened(restride):
    path = restride.folder / "in.mat"
    io.savemat(path, {"x": values((4, 9), "u1")})
    content = bytearray(path.read_bytes())
    content[144] = 6  # Its class.
    path.write_bytes(content)
    same(as_npy(restride, "in.mat"), io.loadmat(path, mat_dtype=True)["x"])


@pytest.mark.parametrize("compressed", [False, True])
def test_damage(restride, compressed):
    path = restride.folder / "in.mat"
    io.savemat(path, {"x": values((300, 90), "f8")}, do_compression=compressed)
    whole = path.read_bytes()
    for content in (whole[:-9], whole[:-2] + b"??" if compressed else whole[:160] + b"?" + whole[161:]):
        path.write_bytes(content)
        assert "in.mat" in restride.fails("convert", "in.mat", "out.npy")
