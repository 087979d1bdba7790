"""When restride.cudnn is loaded, and which cuDNN it takes."""

import os
import shutil
from pathlib import Path

import pytest

MAPPED = "import restride\nmapped = lambda name: name in open('/proc/self/maps').read()\n"


def test_nothing_is_loaded_before_its_first_use(cudnn, run_python):
    code = """
import sys
print(mapped("cudnn.so"), "restride.cudnn" in sys.modules)
restride.cudnn.convolution
print(mapped("librestride_cudnn"), mapped("libcudnn"), {"torch", "jax", "numpy", "nvidia"} & set(sys.modules))
"""
    assert run_python(MAPPED + code) == "False False\nTrue False set()\n"


def test_a_build_without_cudnn_says_so(run_python):
    code = """
import sys, restride
sys.modules["restride._cudnn"] = None
try:
    restride.cudnn
except ImportError as error:
    print(hasattr(restride, "other"), error)
"""
    assert run_python(code).startswith("False this restride was built without cuDNN")


@pytest.fixture
def choose(cudnn, run_python, tmp_path):
    """Runs code in an interpreter whose environment has no cuDNN, and returns the path of the one that is then used.

    `installed` is a folder of packages that has one, and `elsewhere` is another copy.
    """
    if os.environ.get("RESTRIDE_SIMULATED_GPU") == "1":
        pytest.skip("the stand-in cuDNN does not report its own path")
    try:
        original = cudnn.library_info().path
    except TypeError as error:
        pytest.skip(str(error))
    installed, elsewhere = tmp_path / "site", tmp_path / "other/libcudnn.so.9"
    for copy in (installed / "nvidia/cudnn/lib/libcudnn.so.9", elsewhere):
        copy.parent.mkdir(parents=True)
        shutil.copy(original, copy)
        for part in Path(original).parent.glob("libcudnn_*"):  # It loads these from its own folder.
            (copy.parent / part.name).symlink_to(part)
    start = f"""
import ctypes, os, sys, restride
installed, elsewhere = {str(installed)!r}, {str(elsewhere)!r}
sys.path = [entry for entry in sys.path if not os.path.isdir(entry + "/nvidia/cudnn")]
sys.prefix = {str(tmp_path)!r}
"""
    end = "\ntry: print(restride.cudnn.library_info().path, end='')\nexcept TypeError as error: print(error)"
    return lambda code: run_python(start + code + end)


def test_the_environments_library_comes_before_the_systems(choose, tmp_path):
    assert choose("sys.path.append(installed)") == str(tmp_path / "site/nvidia/cudnn/lib/libcudnn.so.9")
    system = choose("")
    assert str(tmp_path) not in system and (os.path.isfile(system) or "install cuDNN 9" in system)


def test_a_named_library_comes_before_the_environments(choose, tmp_path):
    steps = "sys.path.append(installed); os.environ['RESTRIDE_CUDNN_LIBRARY'] = elsewhere"
    assert choose(steps) == str(tmp_path / "other/libcudnn.so.9")


def test_a_conda_environments_library_is_found(choose, tmp_path):
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "other").rename(tmp_path / "lib")
    assert choose("") == str(tmp_path / "lib/libcudnn.so.9")


@pytest.mark.parametrize(
    "steps",
    [
        "ctypes.CDLL(elsewhere); restride.cudnn",
        "restride.cudnn; ctypes.CDLL(elsewhere)",
        "restride.cudnn.prefer_library(elsewhere)",
    ],
)
def test_a_loaded_or_named_library_comes_first(choose, tmp_path, steps):
    assert choose("sys.path.append(installed); " + steps) == str(tmp_path / "other/libcudnn.so.9")


@pytest.mark.gpu
@pytest.mark.parametrize("first", ["ours", "theirs"])
def test_torch_and_restride_share_one_library_in_either_order(cudnn, torch, run_python, first):
    code = f"""
import numpy as np
x, w = np.arange(24, dtype="float32").reshape(1, 2, 3, 4), np.ones((1, 2, 2, 2), "float32")

def ours():
    import restride
    operands = restride.wrap(x, "NCHW").to("NCHW", device="cuda"), restride.wrap(w, "OIHW").to("OIHW", device="cuda")
    return np.asarray(restride.cudnn.convolution(*operands).to("NCHW", device="cpu"))

def theirs():
    import torch
    return torch.nn.functional.conv2d(torch.from_numpy(x).cuda(), torch.from_numpy(w).cuda()).cpu().numpy()

{first}()
assert np.allclose(ours(), theirs())
import restride, torch
assert restride.cudnn.library_info().loaded_version == torch.backends.cudnn.version()
print(len({{line.split()[-1] for line in open("/proc/self/maps") if "/libcudnn.so" in line}}))
"""
    assert run_python(code) == "1\n"
