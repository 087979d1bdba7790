"""The samples that are whole files of examples/, which have their own tests."""

import pytest
from samples import ROOT, SAMPLES

LISTINGS = {
    "interop.c.c": "c_api.c",
    "interop.pytorch.python": "with_torch.py",
    "use-from-cpp-or-julia.c.cpp": "views.cpp",
    "use-from-cpp-or-julia.julia.julia": "flux.jl",
    "weights.recipe-files.toml": "porting/resnet18_mlx.toml",
}


@pytest.mark.parametrize(("name", "example"), LISTINGS.items())
def test_the_page_shows_the_file_as_it_is(name, example):
    assert SAMPLES[name] == (ROOT / "examples" / example).read_text("utf8")
