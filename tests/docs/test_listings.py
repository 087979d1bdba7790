"""The samples that are whole files of examples/, which have their own tests."""

import pytest
from samples import ROOT, SAMPLES

LISTINGS = {
    "interop.c.c": "c_api.c",
    "interop.cupy.python": "with_cupy.py",
    "interop.dlpack-in-c.cpp": "dlpack.cpp",
    "interop.jax.python": "with_jax.py",
    "interop.julia.julia": "flux.jl",
    "interop.numpy.python": "with_numpy.py",
    "interop.pytorch.python": "with_torch.py",
    "interop.xtensor.cpp": "xtensor.cpp",
    "views.top.cpp": "views.cpp",
    "weights.recipe-files.toml": "porting/resnet18_mlx.toml",
}


@pytest.mark.parametrize(("name", "example"), LISTINGS.items())
def test_the_page_shows_the_file_as_it_is(name, example):
    assert SAMPLES[name] == (ROOT / "examples" / example).read_text("utf8")
