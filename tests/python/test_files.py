"""convert_file, load and save, against NumPy, safetensors and h5py."""

import errno
import os
import pickle
import subprocess
import threading

import numpy as np
import pytest

import restride

pytestmark = pytest.mark.filterwarnings("error::restride.FileWarning")


def random(*shape, dtype="float32"):
    return np.random.default_rng(len(shape)).integers(0, 250, shape).astype(dtype)


def assert_same(got, expected):
    np.testing.assert_array_equal(np.asarray(got), expected, strict=True)


def read_all(path):
    if path.suffix == ".npz":
        return dict(np.load(path))
    if path.suffix == ".safetensors":
        return pytest.importorskip("safetensors.numpy").load_file(path)
    with pytest.importorskip("h5py").File(path) as file:
        return {name: file[name][()] for name in file}


IMAGES, LABELS = random(6, 5, 4, 3), random(6, dtype="int64")
MANY = [".npz", ".safetensors", ".h5"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", IMAGES)
    np.savez("train.npz", images=IMAGES, labels=LABELS)


@pytest.mark.parametrize("extension", MANY)
def test_converts_images_and_carries_labels(tmp_path, extension):
    output = tmp_path / f"out{extension}"
    report = restride.convert_file(b"train.npz", output, source="NHWC", target="NCHW", verify=True, memory=1 << 20)
    assert report == (False, {"images": (6, 3, 5, 4)}, {"labels": (6,)}, [])
    assert_same(read_all(output)["images"], IMAGES.transpose(0, 3, 1, 2))
    assert_same(read_all(output)["labels"], LABELS)


def test_load_warns_of_what_is_no_array(tmp_path):
    pytest.importorskip("scipy.io").savemat(tmp_path / "in.mat", {"x": np.ones((2, 3)), "note": "text"})
    with pytest.warns(restride.FileWarning, match="'note'"):
        assert restride.load(tmp_path / "in.mat")["x"].shape == (2, 3)


def test_the_steps_of_a_port(tmp_path):
    x = np.arange(24.0).reshape(4, 6)
    np.savez(tmp_path / "in.npz", qk=x, a=x, b=x + 1, junk=x)
    (tmp_path / "port.toml").write_text('drop = "junk"')
    steps = {"split": {"qk": ("q", "k")}, "add": "a,b=sum", "rename": {"?": "one"}, "recipe": tmp_path / "port.toml"}
    with pytest.raises(ValueError, match="both be called 'one'"):
        restride.convert_file(tmp_path / "in.npz", tmp_path / "out.npz", **steps)
    steps["rename"] = ["q=query"]
    with pytest.raises(ValueError, match="\n  missing: 'junk'"):
        restride.convert_file(tmp_path / "in.npz", tmp_path / "out.npz", like=tmp_path / "in.npz", **steps)
    report = restride.convert_file(tmp_path / "in.npz", tmp_path / "out.npz", **steps)
    assert (report.sources, report.dropped) == ({"query": ("qk",), "k": ("qk",), "sum": ("a", "b")}, ("junk",))
    with np.load(tmp_path / "out.npz") as got:
        assert (got["k"].tolist(), got["sum"].tolist()) == (x[2:].tolist(), (2 * x + 1).tolist())


def test_rules_selection_and_raw_input():
    with pytest.warns(restride.FileWarning, match="labels") as caught:
        restride.convert_file("train.npz", "a.npy", select="im*", rules="NHWC->N(CHW)")
    assert caught[0].filename == __file__
    assert_same(np.load("a.npy"), IMAGES.transpose(0, 3, 1, 2).reshape(6, -1))

    with open("x.raw", "wb") as file:
        file.write(b"header!" + IMAGES.tobytes())
    raw = {"input_format": "raw", "input_dtype": np.float32, "shape": (-1, 5, 4, 3), "offset": 7}
    with pytest.warns(restride.FileWarning, match="7 bytes"):
        restride.convert_file("x.raw", "b.npy", source="NHWC", target="CWHN", **raw)
    assert_same(np.load("b.npy"), IMAGES.T)
    assert_same(restride.load("x.raw", "NHWC", **raw), IMAGES)


def test_existing_outputs_and_dry_run():
    assert restride.convert_file("x.npy", "y.npy", source="NHWC", target="NCHW", dry_run=True).converted
    assert not os.path.exists("y.npy")
    np.save("y.npy", LABELS)
    with pytest.raises(FileExistsError, match="force=True"):
        restride.convert_file("x.npy", "y.npy")
    with pytest.raises(FileExistsError):
        restride.save("y.npy", restride.wrap(IMAGES, "NHWC"))
    assert restride.convert_file("x.npy", "y.npy", skip_existing=True).skipped
    assert_same(np.load("y.npy"), LABELS)
    restride.convert_file("x.npy", "y.npy", force=True)
    assert_same(np.load("y.npy"), IMAGES)
    restride.save("y.npy", restride.wrap(LABELS, "N"), force=True)
    assert_same(np.load("y.npy"), LABELS)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (FileNotFoundError, "no.npy", lambda: restride.convert_file("no.npy", "y.npy")),
        (FileNotFoundError, "no/y.npy", lambda: restride.convert_file("x.npy", "no/y.npy")),
        (FileNotFoundError, "no.npy", lambda: restride.load("no.npy")),
        (IsADirectoryError, "directory", lambda: restride.load(".")),
        (ValueError, "null byte", lambda: restride.convert_file("x.npy", "y\0.npy")),
        (ValueError, "`target` needs `source`", lambda: restride.convert_file("x.npy", "y.npy", target="NCHW")),
        (ValueError, "extension", lambda: restride.convert_file("x.npy", "y.txt")),
        (ValueError, "not a size", lambda: restride.convert_file("x.npy", "y.npy", memory="much")),
        (ValueError, "pickle", lambda: restride.load("x.pkl")),
        (ValueError, "4 axes", lambda: restride.load("x.npy", "HW")),
        (ValueError, "fit no array", lambda: restride.load("train.npz", "HW")),
        (ValueError, "matches nothing", lambda: restride.load("train.npz", select="x")),
        (ValueError, "exactly one", lambda: restride.save("y.npy", restride.load("train.npz"))),
        (TypeError, "restride.wrap", lambda: restride.save("y.npy", IMAGES)),
    ],
)
def test_refusals_leave_nothing(error, words, call):
    with open("x.pkl", "wb") as file:
        pickle.dump(IMAGES, file)
    with pytest.raises(error, match=words):
        call()
    assert sorted(os.listdir()) == ["train.npz", "x.npy", "x.pkl"]


@pytest.mark.parametrize("dtype", ["uint8", ">i4", ">c8", "float16"])
@pytest.mark.parametrize("order", "CF")
def test_load_keeps_the_order_and_swaps_bytes(dtype, order):
    np.save("y.npy", IMAGES.astype(dtype, order=order))
    tensor = restride.load("y.npy", "NHWC")
    assert (tensor.axes, tensor.order) == ("NHWC", "NHWC" if order == "C" else "CWHN")
    assert_same(tensor, IMAGES.astype(np.dtype(dtype).newbyteorder("=")))


def test_load_reads_chunks_and_names_what_it_leaves_out():
    with pytest.importorskip("h5py").File("a.h5", "w") as file:
        file.create_dataset("train/images", data=IMAGES, chunks=(4, 2, 3, 2), compression="gzip")
        file["names"] = ["cat", "horse"]
    with pytest.warns(restride.FileWarning, match="left out 'names'"):
        assert_same(restride.load("a.h5", "NHWC")["train/images"], IMAGES)


def test_types_that_numpy_lacks():
    array = IMAGES.astype(pytest.importorskip("ml_dtypes").bfloat16)
    restride.save("a.safetensors", restride.wrap(array, "NHWC"))
    assert_same(restride.load("a.safetensors")["data"], array)


def test_complex32_is_saved_as_bytes_that_numpy_can_load(tmp_path):
    with pytest.warns(restride.FileWarning, match="NumPy has no complex32"):
        restride.save(tmp_path / "a.npy", restride.empty("X", [2], "complex32"))
    assert np.load(tmp_path / "a.npy").dtype == "V4"


def test_load_warns_of_types_that_are_not_numbers():
    np.save("y.npy", LABELS.astype("datetime64[s]"))
    with pytest.warns(restride.FileWarning, match="datetime64"):
        assert_same(np.asarray(restride.load("y.npy")).view("int64"), LABELS)


@pytest.mark.parametrize("extension", MANY)
def test_save_and_load_views_scalars_and_empty_tensors(tmp_path, extension):
    path = tmp_path / os.fsdecode(b"not utf-8 \xff" + extension.encode())
    expected = {"bïld": IMAGES.transpose(0, 3, 1, 2)[..., ::-2], "step": np.array(7), "none": random(0, 3)}
    axes = {"bïld": "NCHW", "step": "", "none": "NC"}
    restride.save(path, {name: restride.wrap(array, axes[name]) for name, array in expected.items()})
    loaded = restride.load(path, axes if extension == ".npz" else None)
    assert {name: tensor.axes for name, tensor in loaded.items()} == axes
    stored = read_all(path.rename(f"plain{extension}"))
    for name, array in expected.items():
        assert_same(loaded[name], array)
        assert_same(stored[name], array)


def test_records_are_kept_and_never_invented():
    tensors = restride.load("train.npz", "NHWC")
    assert (tensors["images"].axes, tensors["labels"].axes) == ("NHWC", "P")
    restride.save("a.safetensors", tensors)
    with pytest.raises(ValueError, match="contradicts"):
        restride.load("a.safetensors", "NCHW")
    assert restride.load("a.safetensors", {"lab*": "N"})["labels"].axes == "N"
    restride.convert_file("a.safetensors", "b.safetensors", target="NCHW")
    (images,) = restride.load("b.safetensors", select="images").values()
    assert images.axes == "NCHW"
    assert_same(images.view("NHWC"), IMAGES)

    restride.convert_file("b.safetensors", "c.safetensors", rules="NCHW->NC-HW")
    with pytest.warns(restride.FileWarning, match="NC-HW"):
        assert restride.load("c.safetensors")["images"].axes == "PQRS"


def test_tensors_larger_than_a_buffer():
    array = np.random.default_rng(0).integers(0, 256, (47, 701, 703, 3), dtype="uint8")
    restride.save("y.npy", restride.wrap(array, "NHWC").view("CNHW"))
    assert np.array_equal(np.load("y.npy", mmap_mode="r"), array.transpose(3, 0, 1, 2))
    assert np.array_equal(restride.load("y.npy", "CNHW").view("NHWC"), array)


def test_other_threads_run_and_can_interrupt(run_python):
    np.lib.format.open_memmap("big.npy", "w+", "uint8", (2048, 1024, 1024))  # Sparse.
    code = """if True:
        import glob, os, signal, threading, time, restride
        def interrupt():
            while not glob.glob(".restride-*"):
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            restride.convert_file("big.npy", "y.npy", source="NHW", target="NWH", memory="4M")
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(code) == "interrupted\n"
    assert sorted(os.listdir()) == ["big.npy", "train.npz", "x.npy"]


@pytest.mark.parametrize("extension", MANY)
def test_calls_from_several_threads(tmp_path, extension):
    outputs = [tmp_path / f"{i}{extension}" for i in range(4)]
    options = {"source": "NHWC", "target": "CWHN"}
    threads = [threading.Thread(target=restride.convert_file, args=("train.npz", o), kwargs=options) for o in outputs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for output in outputs:
        assert_same(read_all(output)["images"], IMAGES.T)


def test_import_needs_no_file_support(run_python):
    code = """if True:
        import sys, restride
        print([name for name in ("restride._files", "numpy", "dask") if name in sys.modules])
        sys.modules["restride._files"] = None
        try:
            restride.load("x.npy")
        except ImportError as error:
            print(error)
    """
    assert run_python(code).startswith("[]\nrestride cannot load its support for files")


@pytest.mark.skipif(not os.environ.get("RESTRIDE_PROGRAM"), reason="RESTRIDE_PROGRAM names no restride command")
def test_the_command_writes_the_same_file():
    command = [os.environ["RESTRIDE_PROGRAM"], "convert", "train.npz", "a.safetensors", "--from=NHWC", "--to=NCHW"]
    subprocess.run(command, check=True)
    assert subprocess.run(command).returncode == 1
    restride.convert_file("train.npz", "b.safetensors", source="NHWC", target="NCHW")
    with open("a.safetensors", "rb") as a, open("b.safetensors", "rb") as b:
        assert a.read() == b.read()


def test_errors_carry_the_number_and_never_guess_it_from_a_name():
    os.symlink("loop.npy", "loop.npy")
    os.mkfifo("a already exists; b")
    for path, number in [
        ("c already exists; d", errno.ENOENT),
        ("loop.npy", errno.ELOOP),
        ("a already exists; b", None),
    ]:
        with pytest.raises(OSError, match=path) as caught:
            restride.load(path)
        assert (caught.value.errno, type(caught.value)) == (number, type(OSError(number, "")))
    with pytest.raises(FileExistsError, match="force=True") as caught:
        restride.convert_file("x.npy", "train.npz")
    assert pickle.loads(pickle.dumps(caught.value)).args == (errno.EEXIST, caught.value.strerror)


def test_an_array_typed_element_loads_as_h5py_reads_it():
    with pytest.importorskip("h5py").File("x.h5", "w") as file:
        file.create_dataset("x", (4,), np.dtype(("f4", (3, 5))))[...] = random(4, 3, 5)
    assert_same(restride.load("x.h5", "NHW")["x"], random(4, 3, 5))


def test_convert_file_casts_into_blocks_and_load_and_save_keep_them(tmp_path):
    images, labels = random(2, 5, 7, 3, dtype="uint8"), np.arange(2)
    np.savez(tmp_path / "a.npz", images=images, labels=labels)
    keywords = {"source": "NHWC", "target": "NCHW4c", "mean": np.arange(3), "pad": {"W": 8}}
    with pytest.raises(ValueError, match="need a `dtype`"):
        restride.convert_file(tmp_path / "a.npz", tmp_path / "b.h5", **keywords)
    report = restride.convert_file(tmp_path / "a.npz", tmp_path / "b.h5", dtype=np.float32, **keywords)
    assert (report.converted, report.carried) == ({"images": (2, 1, 5, 8, 4)}, {"labels": (2,)})
    expected = np.pad((images - np.arange(3)).astype("float32"), [(0, 0), (0, 0), (0, 1), (0, 0)])

    restride.save(tmp_path / "c.safetensors", restride.load(tmp_path / "b.h5"))
    tensor = restride.load(tmp_path / "c.safetensors", "NCHW4c")["images"]
    assert (tensor.shape, tensor.block) == ((2, 3, 5, 8), ("C", 4))
    assert_same(tensor.to("NHWC"), expected)
    with pytest.warns(restride.FileWarning, match=r"NCHW\[C4\]:C=3"):
        restride.save(tmp_path / "d.npy", tensor)
    assert_same(restride.load(tmp_path / "d.npy", "NCHW[C4]:C=3").to("NHWC"), expected)
    for axes in ["NCHWV", "NHWC4c", "NCHW4c:C=2"]:
        with pytest.raises(ValueError, match="contradicts"):
            restride.load(tmp_path / "b.h5", axes)


@pytest.mark.gpu
def test_a_gpu_tensor_is_saved():
    restride.save("y.npy", restride.wrap(IMAGES, "NHWC").to("NHWC", device="cuda").view("NCHW"))
    assert np.array_equal(np.load("y.npy"), IMAGES.transpose(0, 3, 1, 2))


@pytest.mark.parametrize("name", ["Blosc", "Blosc2", "Bitshuffle"])
@pytest.mark.parametrize("first", ["h5py", "restride._files"])
def test_plug_ins_that_h5py_uses_too_can_write(name, first, run_python, tmp_path):
    pytest.importorskip("hdf5plugin")
    code = f"""
import {first}, h5py, hdf5plugin, numpy, os, restride
os.environ["HDF5_PLUGIN_PATH"] = hdf5plugin.PLUGIN_PATH  # Any earlier, it would keep h5py itself from writing.
os.chdir({str(tmp_path)!r})
x = numpy.arange(24000, dtype="float32").reshape(20, 30, 40)
for _ in range(2):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(5, 10, 20), **hdf5plugin.{name}())
    restride.convert_file("in.h5", "out.h5", rules="x=NHW->NWH", force=True)
    with h5py.File("out.h5") as file:
        print(numpy.array_equal(file["x"], x.transpose(0, 2, 1)), file["x"].id.get_storage_size() < x.nbytes / 2)
"""
    assert run_python(code) == "True True\n" * 2
