"""Fixtures for every folder of tests that imports the Python package."""

import ctypes
import importlib
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy  # noqa: F401  Before a build folder's restride, which would load the system's libstdc++ in place of conda's.
import pytest

ROOT = Path(__file__).parents[2]

# An installed package, or one on PYTHONPATH, comes first.
sys.path.append(str(ROOT / "build/python"))
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session")
def gpu_problem():
    import restride

    try:
        restride.empty("X", [1], "uint8", device="cuda")
    except RuntimeError as error:
        return str(error)
    return None


@pytest.fixture(autouse=True)
def check_for_gpu(request):
    if request.node.get_closest_marker("gpu") and (problem := request.getfixturevalue("gpu_problem")):
        (pytest.fail if os.environ.get("RESTRIDE_REQUIRE_GPU") == "1" else pytest.skip)(problem)


def library(name):
    @pytest.fixture(name=name)
    def fixture(request):
        on_gpu = request.node.get_closest_marker("gpu")
        if on_gpu and os.environ.get("RESTRIDE_SIMULATED_GPU") == "1":
            pytest.skip(f"{name} cannot use the simulated GPU")
        required = on_gpu and os.environ.get("RESTRIDE_REQUIRE_GPU") == "1"
        return importlib.import_module(name) if required else pytest.importorskip(name)

    return fixture


torch_fixture, jax_fixture, cupy_fixture = library("torch"), library("jax"), library("cupy")


def needs_a_real_gpu():
    return os.environ.get("RESTRIDE_REQUIRE_GPU") == "1" and os.environ.get("RESTRIDE_SIMULATED_GPU") != "1"


def optional_module(name, absent):
    return importlib.import_module(name) if needs_a_real_gpu() else pytest.importorskip(name, exc_type=absent)


@pytest.fixture
def cpu_torch():
    """PyTorch as a reference on the CPU, which a test on the simulated GPU can use too."""
    return optional_module("torch", ModuleNotFoundError)


@pytest.fixture
def cudnn():
    module = optional_module("restride.cudnn", ImportError)
    if os.environ.get("RESTRIDE_SIMULATED_GPU") == "1":
        try:
            ctypes.CDLL("libcudnn.so.9")  # The stand-in, ahead of any that the environment has installed.
        except OSError:
            pytest.skip("the stand-in cuDNN is built only where the real library is installed")
    return module


@pytest.fixture
def run_python():
    """Runs code in a new interpreter, which must end cleanly. Returns what it printed."""
    import restride

    folders = [str(Path(restride.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}

    def run(code):
        result = subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=120
        )
        assert result.returncode == 0 and "Exception ignored" not in result.stderr, result.stderr
        return result.stdout

    return run


@pytest.fixture
def run_example():
    return lambda name: runpy.run_path(str(ROOT / "examples" / name))
