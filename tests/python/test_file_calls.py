"""inspect, progress, devices, and the words of errors."""

import os
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import restride

IMAGES = np.random.default_rng(0).integers(0, 250, (6, 5, 4, 3)).astype("float32")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_inspect_states_headers_and_attributes():
    with pytest.importorskip("h5py").File("a.h5", "w") as file:
        file["g/x"] = IMAGES.astype(">i2")
        file["g/x"].attrs.update(units="m", range=[0.5, 2], count=np.uint64(2**63), names=["a", "b"], z=1j)
        file["words"] = ["cat", "horse"]
        file.attrs["title"] = np.bytes_("--from here")
    header = restride.inspect("a.h5", attributes=True)
    assert (header.format, header.bytes) == ("hdf5", os.path.getsize("a.h5"))
    assert header.attributes == {"title": "--from here"}
    attributes = {"units": "m", "range": [0.5, 2], "count": 2**63, "names": ["a", "b"], "z": None}
    assert header.arrays["g/x"] == ((6, 5, 4, 3), "int16", "'>i2'", True, "C", 720, "", (), attributes, "", (), (), ())
    assert "variable-length" in header.arrays["words"].immovable
    assert restride.inspect("a.h5").arrays["g/x"].attributes == {}


def test_inspect_takes_a_file_without_a_header():
    IMAGES.tofile("x.raw")
    header = restride.inspect("x.raw", input_format="raw", input_dtype=np.float32, shape=(-1, 3))
    assert header.arrays[""].shape == (120, 3)
    with pytest.raises(ValueError, match=r'`input_dtype="uint8"` `shape=\(-1,'):
        restride.inspect("x.raw", input_format="raw")


def test_a_users_text_is_never_respelled():
    np.savez("a --force.npz", **{"x --from": IMAGES})
    with pytest.raises(ValueError, match="a --force.npz: `select` 'y --to' matches nothing; the file has 'x --from'"):
        restride.convert_file("a --force.npz", "b.npz", select="y --to")


def test_an_error_of_the_reading_thread_names_the_keyword():
    with pytest.importorskip("h5py").File("a.h5", "w") as file:
        file.create_dataset("x", data=np.ones((4100, 4101), "u1"), chunks=(4100, 4101), fletcher32=True)
    with pytest.raises(MemoryError, match="a.h5: 'x': .* make `memory`"):
        restride.convert_file("a.h5", "b.npy", memory="1M")


def test_progress_is_told_and_can_cancel():
    heard = []
    restride.save("x.npy", restride.wrap(IMAGES, "NHWC"), progress=lambda *step: heard.append(step))
    restride.convert_file("x.npy", "y.npy", verify=True, progress=lambda *step: heard.append(step))
    restride.load("y.npy", progress=lambda *step: heard.append(step))
    sizes = {"saving": 1440, "converting": 1440, "verifying": 2880, "loading": 1440}
    assert [step for step in heard if step[1] == step[2]] == [(name, size, size) for name, size in sizes.items()]
    with pytest.raises(ZeroDivisionError):
        restride.convert_file("x.npy", "z.npy", progress=lambda *step: 1 / 0)
    assert sorted(os.listdir()) == ["x.npy", "y.npy"]


def test_an_exact_name_picks_only_that_array():
    np.savez("a.npz", **{"layers[0].w": IMAGES, "layers0.w": IMAGES})
    assert list(restride.load("a.npz", select="layers[0].w")) == ["layers[0].w"]
    assert list(restride.load("a.npz", select="layers[01].w")) == ["layers0.w"]
    assert [t.axes for t in restride.load("a.npz", {"layers[0].w": "NHWC"}).values()] == ["NHWC", "PQRS"]
    assert list(restride.convert_file("a.npz", "b.npz", rules="layers[0].w=NHWC->NCHW").converted) == ["layers[0].w"]


def test_a_missing_gpu_is_refused_with_the_files_name():
    np.save("x.npy", IMAGES)
    with pytest.raises(RuntimeError, match="x.npy: cannot load on cuda:77"):
        restride.load("x.npy", device="cuda:77")


@pytest.mark.gpu
def test_load_to_a_gpu_and_save_from_it():
    large = np.random.default_rng(1).integers(0, 2**15, (37, 1021, 907), dtype="int16")  # More than one step.
    arrays = {"large": large.astype(">i2"), "f": np.asfortranarray(IMAGES), "step": np.array(7), "none": IMAGES[:0]}
    np.savez("a.npz", **arrays)
    tensors = restride.load("a.npz", "NHWC", device="cuda")
    assert {tensor.device for tensor in tensors.values()} == {"cuda:0"}
    assert tensors["f"].order == "CWHN"
    for name, array in arrays.items():
        assert_array_equal(tensors[name].to(tensors[name].axes, device="cpu"), array)
    restride.save("b.npz", tensors | {"large": tensors["large"].view("RPQ").flip("Q")})
    for name, array in (arrays | {"large": large.transpose(2, 0, 1)[..., ::-1]}).items():
        assert_array_equal(np.load("b.npz")[name], array)


def test_a_child_forked_beside_a_busy_thread_can_use_hdf5(run_python):
    code = """if True:
        import os, signal, threading, time, warnings, numpy, restride
        warnings.simplefilter("ignore", DeprecationWarning)
        restride.save("a.h5", {str(i): restride.wrap(numpy.full(3, i), "X") for i in range(100)})
        done = threading.Event()
        def busy():
            while not done.is_set():
                restride.load("a.h5")
        thread = threading.Thread(target=busy)
        thread.start()
        statuses = []
        for _ in range(8):
            time.sleep(0.01)
            if (child := os.fork()) == 0:
                signal.alarm(10)
                os._exit(int(numpy.asarray(restride.load("a.h5")["7"])[0]))
            statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        done.set()
        thread.join()
        print(set(statuses))
    """
    assert run_python(code) == "{7}\n"


def test_an_hdf5_file_is_not_loaded_while_it_is_written_and_is_free_afterwards():
    h5py = pytest.importorskip("h5py")
    with h5py.File("a.h5", "w") as file:
        file["x"] = IMAGES
        with pytest.raises(BlockingIOError, match="a.h5: a program has this HDF5 file open for writing"):
            restride.load("a.h5")
    assert_array_equal(restride.load("a.h5")["x"], IMAGES)
    h5py.File("a.h5", "a").close()


def test_a_crash_of_the_hdf5_library_leaves_no_file(run_python):
    with pytest.importorskip("h5py").File("a.h5", "w") as file:
        file.create_dataset("x", data=IMAGES).attrs["unit"] = "m"
    with open("a.h5", "r+b") as file:
        data = file.read()
        file.seek(data.index(struct.pack("<IQI", 1, data.index(b"GCOL"), 1)) + 15)  # The string's index in its heap.
        file.write(b"\xff")
    code = """if True:
        import os, restride
        if os.fork() == 0:
            try:
                restride.convert_file("a.h5", "b.h5")
            finally:
                os._exit(0)
        os.wait()
    """
    run_python(code)
    assert os.listdir() == ["a.h5"]


def test_axes_by_rank_fit_only_one_list_of_dimensions():
    xarray = pytest.importorskip("xarray")
    xarray.Dataset({"a": (("y", "x"), IMAGES[0, 0]), "b": (("x", "y"), IMAGES[0, 0].T)}).to_netcdf("a.nc")
    with pytest.raises(ValueError, match=r"'a' \(y, x\) and 'b' \(x, y\)"):
        restride.load("a.nc", "HW")
    assert {name: t.axes for name, t in restride.load("a.nc", {"a": "HW", "b": "WH"}).items()} == {"a": "HW", "b": "WH"}
    assert restride.inspect("a.nc").arrays["b"].dimensions == ("x", "y")


@pytest.mark.parametrize("rename", [[("l=1.*", "k=*")], {"l=1.*": "k=*"}, {r"l\=1.*": r"k\=*"}, r"l\=1.*=k\=*"])
def test_a_step_may_be_a_pair(rename):
    np.savez("a.npz", **{"l=1.w": IMAGES})
    restride.convert_file("a.npz", "b.npz", rename=rename)
    assert list(restride.inspect("b.npz").arrays) == ["k=w"]
    with pytest.raises(TypeError, match="a pair of its two sides"):
        restride.convert_file("a.npz", "c.npz", rename=[3])
