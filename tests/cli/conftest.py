import os
from pathlib import Path

import pytest
from cli_support import Program

# Importing netCDF4 would otherwise name its own plug-ins, which work only with its own copy of HDF5.
os.environ.setdefault("HDF5_PLUGIN_PATH", str(Path(__file__).parent))


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU; with RESTRIDE_REQUIRE_GPU=1 it fails without one")


@pytest.fixture
def restride(tmp_path):
    default = Path(__file__).parents[2] / "build/bin/restride"
    path = Path(os.environ.get("RESTRIDE_PROGRAM") or default).resolve()
    assert path.is_file(), f"{path} does not exist: build it, or set RESTRIDE_PROGRAM"
    return Program(path, tmp_path)


@pytest.fixture
def has_gpu(restride):
    return "\nGPU 0 " in restride.ok("doctor").stdout


@pytest.fixture
def gpu(has_gpu):
    if not has_gpu:
        give_up = pytest.fail if os.environ.get("RESTRIDE_REQUIRE_GPU") == "1" else pytest.skip
        give_up("restride doctor lists no GPU")
