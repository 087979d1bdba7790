"""The manual's commands, run by bash on generated files."""

import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from safetensors.numpy import load_file, save_file
from samples import ROOT, SAMPLES

PROGRAM = Path(os.environ.get("RESTRIDE_PROGRAM") or ROOT / "build/bin/restride").resolve()
NCHW, HWIO = (0, 3, 1, 2), (2, 3, 1, 0)


def random(*shape, dtype="uint8"):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


def shell(script):
    """Returns both of its outputs, as a terminal shows them."""
    assert PROGRAM.is_file(), f"{PROGRAM} does not exist: build it, or set RESTRIDE_PROGRAM"
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-euc", f"exec 2>&1\n{script}"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout
    return result.stdout


def run(name):
    return shell(SAMPLES[name])


def replay(name):
    """Each command of a console block must print the lines under it."""
    before, *exchanges = re.split(r"^\$ ", SAMPLES[name], flags=re.MULTILINE)
    assert exchanges and not before
    for exchange in exchanges:
        command, _, output = exchange.partition("\n")
        assert shell(command) == output


def assert_same(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name, array in expected.items():
        assert_array_equal(actual[name][...], array, strict=True, err_msg=name)


def test_the_quickstart_arguments():
    images = random(2, 5, 7, 3)
    np.save("train.npy", images)
    shell("restride " + re.search(r"^tools/quickstart.sh (convert .*)", SAMPLES["README.top.sh"], re.MULTILINE)[1])
    assert_array_equal(np.load("train-nchw.npy"), images.transpose(NCHW), strict=True)


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("README.convert-a-dataset.console", (1000, 32, 32, 3), "uint8"),
        ("command-line.files-with-many-arrays.console", (2, 5, 7, 3), "float32"),
    ],
)
def test_a_dataset_with_labels(name, shape, dtype):
    images, labels = random(*shape, dtype=dtype), random(shape[0])
    np.savez("train.npz", images=images, labels=labels)
    replay(name)
    with h5py.File("train.h5") as file:
        assert_same(file, {"images": images.transpose(NCHW), "labels": labels})


def test_inspect_and_convert():
    images = random(2, 5, 7, 3, dtype="float32")
    np.save("images.npy", images)
    replay("command-line.inspect.console")
    replay("command-line.convert.console")
    assert_array_equal(np.load("planar.npy"), images.transpose(NCHW), strict=True)


def test_casting_and_normalising():
    images, weight, steps = random(2, 5, 7, 3), random(4, 6, dtype="float32") / 7, np.array([1000003])
    np.savez("train.npz", images=images)
    save_file({"weight": weight, "steps": steps}, "model.safetensors")
    run("command-line.casting-normalising-and-lengthening.sh")
    expected = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with h5py.File("train.h5") as file:
        assert file["images"].dtype == "float16"
        np.testing.assert_allclose(file["images"], expected.transpose(NCHW), atol=2e-3)
    assert_same(np.load("back.npz"), {"images": images})
    assert_same(load_file("half.safetensors"), {"weight": weight.astype(ml_dtypes.bfloat16), "steps": steps})


def test_folders():
    a, b = random(2, 5, 7, 3), random(4, 5, 7, 3)
    for folder in ["shards", "planar"]:
        os.mkdir(folder)
    for path, array in {"a": a, "b": b, "shards/new": a, "shards/done": a, "planar/done": b}.items():
        np.save(path, array)
    run("command-line.folders.sh")
    assert_array_equal(np.load("planar/new.npy"), a.transpose(NCHW))
    assert_array_equal(np.load("planar/done.npy"), b)
    assert_same(load_file("out/a.safetensors"), {"data": a})
    assert_same(load_file("out/b.safetensors"), {"data": b})


def test_preview():
    images = np.full((2, 16, 24, 3), [200, 100, 50], "uint8")
    np.save("images.npy", images)
    np.savez("train.npz", images=images, labels=random(2))
    run("command-line.preview.sh")
    sheets = list(Path().glob("*.png"))
    assert len(sheets) == 2
    for sheet in sheets:
        assert (np.asarray(Image.open(sheet).convert("RGB")) == images[0, 0, 0]).all(-1).sum() >= images[..., 0].size


def test_explain():
    output = run("command-line.explain.sh")
    assert "(32, 3, 224, 224)" in output and "(32, 224, 224, 3)" in output and "narrow" in output


def test_the_synopsis_of_bench_has_the_flags_of_its_help():
    def flags(text):
        return set(re.findall(r"--[a-z][\w-]*", text))

    assert flags(SAMPLES["command-line.bench.sh"]) == flags(shell("restride bench --help")) - {"--help"}


def test_shards():
    arrays = {"a": random(2, 3, 4, 5), "b": random(6, 2, 1, 3)}
    shards = {name: f"{name}.safetensors" for name in arrays}
    os.mkdir("in")
    for name, shard in shards.items():
        save_file({name: arrays[name]}, f"in/{shard}")
    Path("in/model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    run("file-formats.shards.sh")
    assert json.loads(Path("out/model.safetensors.index.json").read_text())["weight_map"] == shards
    for name, shard in shards.items():
        assert_same(load_file(f"out/{shard}"), {name: arrays[name].transpose(HWIO)})
    assert_same(load_file("joined.safetensors"), arrays)


def test_raw():
    images = random(2, 32, 32, 3)
    Path("dump.bin").write_bytes(bytes(16) + images.tobytes())
    run("file-formats.raw.sh")
    assert_array_equal(np.load("images.npy"), images, strict=True)


def test_cifar():
    images, labels = random(2, 3, 32, 32), np.uint8([9, 4])
    np.column_stack([labels, images.reshape(2, -1)]).tofile("data_batch_1.bin")
    run("file-formats.cifar.sh")
    assert_same(np.load("batch1.npz"), {"images": images.transpose(0, 2, 3, 1), "labels": labels})


def test_hdf5():
    images, masks = random(2, 5, 7, 3), random(2, 5, 7, 4)
    with h5py.File("train.h5", "w") as file:
        file["images/left"], file["masks"] = images, masks
    run("hdf5.top.sh")
    with h5py.File("train_nchw.h5") as file:
        assert_same(file["images"], {"left": images.transpose(NCHW)})
        assert_array_equal(file["masks"], masks)


def test_netcdf():
    xarray = pytest.importorskip("xarray")
    data = xarray.Dataset({"rain": (("time", "lat", "lon"), random(4, 3, 5))}, {"lat": [60, 30, 0]})
    data.to_netcdf("weather.nc")
    run("netcdf.top.sh")
    expected = data.sortby("lat").transpose("lat", "lon", "time")
    xarray.testing.assert_equal(xarray.load_dataset("series.nc"), expected)


@pytest.mark.filterwarnings("ignore:Consolidated")
def test_datasets():
    xarray, zarr = pytest.importorskip("xarray"), pytest.importorskip("zarr")
    data = xarray.Dataset({"rain": (("time", "lat", "lon"), random(4, 35, 40, dtype="float32"))})
    for name in ("era5.nc", "rain.nc"):
        data.to_netcdf(name)
    zarr.create_group("maps.zarr").create_array(
        "v", data=np.ones((400, 256, 256), "u2"), chunks=(4, 256, 256), dimension_names="tyx"
    )
    replay("datasets.chunks-and-compression.console")
    run("datasets.top.sh")
    xarray.testing.assert_equal(xarray.load_dataset("series.zarr"), data.transpose("lat", "lon", "time"))
    assert zarr.open("series.zarr/rain").chunks == (32, 32, 4)
    run("datasets.packed-values.sh")
    np.testing.assert_allclose(np.load("rain.npy"), data.rain, atol=0.002)


def test_zarr_and_images():
    zarr, tifffile, nibabel = map(pytest.importorskip, ("zarr", "tifffile", "nibabel"))
    scan, stack = random(9, 70, 300), random(2, 3, 4, 5, 6)
    zarr.create_array("scan.zarr", data=scan, zarr_format=2, attributes={"_ARRAY_DIMENSIONS": list("zyx")})
    run("zarr.top.sh")
    assert zarr.open("sharded.zarr").shards == (16, 128, 256)
    assert_array_equal(zarr.open("sharded.zarr")[...], scan)
    tifffile.imwrite("stack.tif", stack, imagej=True)
    nibabel.save(nibabel.Nifti1Image(scan, np.eye(4)), "brain.nii.gz")
    run("images.top.sh")
    assert_array_equal(zarr.open("volume.zarr")[...], stack.swapaxes(1, 2))
    assert_array_equal(nibabel.load("turned.nii.gz").dataobj, scan[::-1].swapaxes(0, 1))


def test_weights():
    kernel, scale = random(2, 3, 4, 5), random(6)
    model = {"layer2.0.downsample.0.weight": kernel, "layer1.1.bn1.weight": scale, "bn1.num_batches_tracked": scale}
    ported = {
        "layer2.layers.0.downsample.layers.0.weight": kernel.transpose(0, 2, 3, 1).copy(),
        "layer1.layers.1.bn1.weight": scale,
    }
    save_file(model, "resnet18.pt")  # The content tells the format. tests/porting starts from PyTorch's own file.
    save_file({name: np.zeros_like(array) for name, array in ported.items()}, "fresh.safetensors")
    run("weights.top.sh")
    assert_same(load_file("mlx.safetensors"), ported)
    np.savez("small.npz", **{"conv": random(8, 3, 5, 7), "fc.weight": random(4, 5)})
    np.savez("wanted.npz", **{"conv": random(5, 7, 3, 8), "fc.kernel": random(5, 4)})
    replay("weights.checking-against-the-model.console")
