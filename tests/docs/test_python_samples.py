"""The manual's Python that needs no GPU. tools/test.sh picks the tests that need PyTorch by their names."""

import re
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import ROOT
from samples import run_python_sample as run

import restride

IMAGES = np.random.default_rng(0).integers(0, 256, (120, 5, 7, 3), dtype="uint8")
PLANAR = IMAGES.transpose(0, 3, 1, 2)


def test_the_tutorial_and_its_picture():
    names = {}
    for name in [
        "tutorial.name-the-axes.python",
        "tutorial.look-at-it-another-way.python",
        "tutorial.move-the-bytes.python",
        "tutorial.cast-in-the-same-pass.python",
        "tutorial.convert-a-file.python",
    ]:
        names = vars(run(name, **names))
    drawn = runpy.run_path(str(ROOT / "tools/draw_layouts.py"))["picture"]()
    assert drawn == (ROOT / "docs/layouts.svg").read_text("utf8").strip()
    stored = [np.asarray(names["x"].to(order)).ravel() for order in ("NHWC", "NCHW", "WHCN")]
    assert_array_equal([int(number) for number in re.findall(r">(\d+)<", drawn)], np.concatenate(stored))


def test_the_readme_wraps_an_array_for_torch(torch):
    sample = run("README.wrap-a-foreign-array.python", restride=restride, torch=torch, photos=IMAGES)
    assert sample.view.data_ptr() == IMAGES.ctypes.data
    assert_array_equal(sample.view, PLANAR)
    assert sample.batch.is_contiguous() and sample.batch.dtype == torch.float16
    assert_allclose(sample.batch, PLANAR / 255, atol=1e-3)


def test_a_copy_goes_to_torch(torch):
    sample = run("python.top.python", torch=torch, images=IMAGES)
    assert sample.x.data_ptr() == IMAGES.ctypes.data and sample.y.is_dense("NCHW")
    assert_array_equal(sample.y, PLANAR)


def test_views_and_copies(capsys):
    sample = run("python.views-and-copies.python", restride=restride, images=IMAGES)
    assert restride.shares_memory(sample.crop, sample.x) and not restride.shares_memory(sample.planar, sample.x)
    assert_array_equal(sample.planar, PLANAR[:, ::-1, 1:4])
    assert "no copy" not in capsys.readouterr().out


def test_casting_and_normalising():
    sample = run("python.casting-and-normalising.python", restride=restride, images=IMAGES)
    expected = (IMAGES / 255 - sample.numbers["mean"]) / sample.numbers["std"]
    assert sample.x.dtype == "float16"
    assert_allclose(sample.x, expected.transpose(0, 3, 1, 2), atol=2e-3)
    assert_array_equal(np.asarray(sample.back), IMAGES, strict=True)
    assert_allclose(sample.wide, np.pad(expected, [(0, 0)] * 3 + [(0, 5)]), atol=2e-3)


def test_batches():
    sample = run("transforms.batches.python", restride=restride, np=np)
    assert_array_equal(sample.batch, np.zeros((3, 3, 32, 32), "uint8"), strict=True)
    assert restride.stack(sample.photos, "HWC", "NCHW", **sample.windows).shape == (2, 3, 224, 224)


def test_blocks_go_to_torch_and_back(torch):
    planes = np.random.default_rng(0).random((2, 17, 9, 5))
    sample = run("python.blocked-formats.python", restride=restride, torch=torch, planes=planes)
    assert (sample.t.shape, sample.t.block) == ((2, 17, 9, 5), ("C", 4))
    padded = np.pad(planes, [(0, 0), (0, 3), (0, 0), (0, 0)])
    assert_array_equal(sample.memory, np.moveaxis(padded.reshape(2, 5, 4, 9, 5), 2, -1))
    assert_array_equal(sample.back, planes.transpose(0, 2, 3, 1))


def test_files():
    np.savez("train.npz", images=IMAGES, labels=np.arange(120))
    sample = run("python.files.python", restride=restride)
    assert sample.tensors["images"].axes == "NCHW"
    assert_array_equal(pytest.importorskip("safetensors.numpy").load_file("first.safetensors")["images"], PLANAR[:100])


def test_a_layout_record_written_by_another_library():
    pytest.importorskip("safetensors.numpy")
    run("file-formats.the-layout-record.python", safetensors=pytest.importorskip("safetensors"), x=IMAGES)
    assert_array_equal(restride.load("x.safetensors")["images"].to("NCHW"), PLANAR)


def test_dask():
    distributed, array = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    np.save("a.npy", IMAGES[:70])
    np.save("b.npy", IMAGES[70:])
    # The scheduler and the worker serve HTTP even without a dashboard, by default on every interface.
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.Client(processes=False, protocol="tcp", n_workers=1, local_directory=".", **local) as client:
        images = array.from_array(IMAGES, chunks=(50, 5, 7, 3))
        sample = run("python.dask.python", shards=["a.npy", "b.npy"], client=client, images=images)
        assert_array_equal(sample.planar.compute(), PLANAR)
        zarr = pytest.importorskip("zarr")
        zarr.create_array("maps.zarr", data=IMAGES[..., 0], dimension_names="tyx")
        run("datasets.on-many-machines.python", client=client)
        assert_array_equal(zarr.open("series.zarr")[...], IMAGES[..., 0].transpose(1, 2, 0))
    assert_array_equal(np.concatenate([np.load("out/a.npy"), np.load("out/b.npy")]), PLANAR)


def test_the_one_line_calls_in_torch(torch):
    images = torch.rand(2, 3, 32, 48)
    expected = images.unfold(2, 16, 16).unfold(3, 16, 16).permute(0, 2, 3, 4, 5, 1).reshape(2, 6, -1)
    for name in ("README.rearrange-inside-a-model.python", "frameworks.top.python"):
        sample = run(name, restride=restride, torch=torch, images=images)
        assert torch.equal(sample.patches, expected) and torch.equal(sample.last, images.bfloat16())
        assert sample.last.is_contiguous(memory_format=torch.channels_last)


def test_layers_in_torch(torch):
    weight, bias = torch.rand(5, 3, 3, 3, requires_grad=True), torch.rand(5)
    sample = run("frameworks.layers-on-named-axes.python", x=torch.rand(8, 6, 3, 2), weight=weight, bias=bias)
    assert sample.y.shape == (8, 6, 5, 2) and weight.grad.abs().sum() > 0
