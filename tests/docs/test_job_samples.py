"""The samples on the pages for each job. tools/test.sh picks the tests that need PyTorch by their names."""

import runpy
import shlex
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from samples import ROOT, SAMPLES
from samples import run_python_sample as run

import restride


def random(*shape, dtype="uint8"):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)


@pytest.fixture
def run_commands():
    """Imported late, because the interpreter that has PyTorch may lack that module's libraries."""
    import test_shell_samples

    return lambda name: test_shell_samples.shell(SAMPLES[name])


def test_the_pictures_are_as_drawn():
    for name, draw in runpy.run_path(str(ROOT / "tools/draw_layouts.py"))["PICTURES"].items():
        assert draw() == (ROOT / "docs" / name).read_text("utf8").strip(), "run tools/draw_layouts.py"


def test_feeding_a_torch_model(torch):
    photos = [random(300, 400, 3), random(260, 250, 3)]
    sample = run("feed-a-model.top.python", restride=restride, torch=torch, photos=photos)
    crops = np.stack([photo[:224, :224] for photo in photos])
    expected = ((crops / 255 - sample.numbers["mean"]) / sample.numbers["std"]).transpose(0, 3, 1, 2)
    assert sample.x.is_contiguous() and sample.x.dtype == torch.float32
    assert_allclose(sample.x, expected, atol=1e-5)

    dataset = list(zip(photos, [5, 7], strict=True))
    ((images, labels),) = run("feed-a-model.in-a-dataloader.python", dataset=dataset, **vars(sample)).loader
    assert torch.equal(images, sample.x) and labels.tolist() == [5, 7]


def test_rearranging_inside_a_torch_model(torch):
    images = torch.rand(8, 3, 224, 224, requires_grad=True)
    sample = run("rearrange-inside-a-model.top.python", restride=restride, torch=torch, images=images)
    expected = images.unfold(2, 16, 16).unfold(3, 16, 16).permute(0, 2, 3, 4, 5, 1).reshape(8, 196, 768)
    assert torch.equal(sample.tokens, expected)
    assert sample.columns.is_contiguous() and torch.equal(sample.columns, expected.transpose(1, 2))
    sample.columns.square().sum().backward()
    assert torch.equal(images.grad, 2 * images)


def test_rechunking(run_commands):
    zarr = pytest.importorskip("zarr")
    maps, names = random(400, 40, 70, dtype="uint16"), ("time", "lat", "lon")
    zarr.create_array("maps.zarr", data=maps, chunks=(4, 40, 70), dimension_names=names, attributes={"units": "mm"})
    printed = run_commands("rechunk-a-dataset.top.sh")
    assert all(name in printed.partition("->")[0] for name in names)
    series = zarr.open("series.zarr")
    assert (series.chunks, series.attrs["units"]) == ((32, 32, 400), "mm")
    assert_array_equal(series[...], maps.transpose(1, 2, 0), strict=True)


def test_porting_weights(run_commands):
    safetensors = pytest.importorskip("safetensors.numpy")
    conv, dense, bias = (random(*shape, dtype="float32") for shape in [(8, 3, 5, 7), (10, 8), (10,)])
    expected = {"conv.kernel": conv.transpose(2, 3, 1, 0), "dense.kernel": dense.T, "dense.bias": bias}
    safetensors.save_file({"conv.weight": conv, "dense.weight": dense, "dense.bias": bias}, "pytorch.safetensors")
    safetensors.save_file({name: np.zeros(a.shape, a.dtype) for name, a in expected.items()}, "fresh.safetensors")
    run_commands("port-weights.top.sh")
    np.testing.assert_equal(safetensors.load_file("flax.safetensors"), expected)


@pytest.mark.gpu
def test_calling_cudnn(cudnn):
    images, weights = random(2, 6, 8, 3, dtype="float32") / 255, random(4, 3, 3, 3, dtype="float32") / 255 - 0.5
    sample = run("call-cudnn.top.python", restride=restride, np=np, images=images, weights=weights)
    windows = sliding_window_view(np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    hidden = np.maximum(np.einsum("nhwirs,oirs->nohw", windows, weights), 0)
    assert sample.y.is_dense("NCHW")
    assert_allclose(sample.result, hidden.reshape(2, 4, 3, 2, 4, 2).max((3, 5)), atol=1e-4)


def run_break_even(line, monkeypatch, capsys):
    """Runs that line of the page on small sizes. The script checks restride's results itself."""
    _, script, *flags = shlex.split(SAMPLES["when-it-helps.where-it-breaks-even.sh"].splitlines()[line], comments=True)
    monkeypatch.setattr(sys, "argv", [script, *flags, "--largest=1", "--rounds=1"])
    runpy.run_path(str(ROOT / script), run_name="__main__")
    return capsys.readouterr().out


def test_the_break_even_benchmark(monkeypatch, capsys):
    assert "\n| NumPy, float32 | " in run_break_even(0, monkeypatch, capsys)


@pytest.mark.gpu
def test_the_break_even_benchmark_on_a_gpu(torch, monkeypatch, capsys):
    assert "\n| PyTorch, float32 | " in run_break_even(1, monkeypatch, capsys)
