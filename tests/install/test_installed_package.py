"""The package as pip installs it, from source or from a self-contained wheel. A build folder's package is skipped."""

import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

try:
    DISTRIBUTION = importlib.metadata.distribution("restride")
except importlib.metadata.PackageNotFoundError:
    pytest.skip("restride is not installed", allow_module_level=True)

PACKAGE = Path(DISTRIBUTION.locate_file("restride"))
BINARIES = [DISTRIBUTION.locate_file(f) for f in DISTRIBUTION.files if re.search(r"\.so\b|restride/bin/", str(f))]
self_contained = pytest.mark.skipif("manylinux" not in DISTRIBUTION.read_text("WHEEL"), reason="built from source")

# Each does real work in its compiled code, with `images` and the files of the one before.
RESTRIDE = """
import numpy as np
images = np.arange(120, dtype="float32").reshape(2, 4, 5, 3)
for name in ["ours.h5", "ours.nc", "ours.zarr", "ours.tif"]:
    restride.save(name, restride.wrap(images, "NHWC"))
    restride.convert_file(name, name + ".npy", source="NHWC", target="NCHW")
    assert (np.load(name + ".npy") == images.transpose(0, 3, 1, 2)).all()
try:
    restride.load("missing.h5")
except FileNotFoundError:
    print("raised")
"""
OTHERS = {
    "h5py": "with h5py.File('ours.h5', 'a') as f: f['x'] = f['data'][...]\nassert len(restride.load('ours.h5')) == 2",
    "netCDF4": "assert (netCDF4.Dataset('ours.nc')['data'][...] == images).all()",
    "torch": "assert torch.from_dlpack(restride.wrap(torch.tensor(images), 'NHWC').to('NCHW'))[1, 2, 3, 4] == 119",
    "jax": "assert np.max(restride.wrap(jax.numpy.asarray(images) + 1, 'NHWC').to('NCHW', device='cpu')) == 120",
}


def run(*arguments, **options):
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("other", OTHERS)
@pytest.mark.parametrize("first", [True, False])
def test_it_imports_before_and_after(other, first, tmp_path):
    if importlib.util.find_spec(other) is None:
        pytest.skip(f"{other} is not installed")
    imports = f"import restride._files, {other}" if first else f"import {other}, restride._files"
    assert run(sys.executable, "-c", imports + RESTRIDE + OTHERS[other], cwd=tmp_path) == "raised\n"


def test_results_are_writable_whatever_dlpack_the_system_has():
    np = pytest.importorskip("numpy", minversion="2.2.5")
    import restride

    assert np.from_dlpack(restride.wrap(np.zeros((2, 3)), "HW").to("WH")).flags.writeable


def test_doctor_takes_the_environments_cudnn(tmp_path):
    library = tmp_path / "nvidia/cudnn/lib/libcudnn.so.9"
    library.parent.mkdir(parents=True)
    source = "long cudnnGetVersion(void) { return 90301; } long cudnnGetCudartVersion(void) { return 12060; }"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", library, input=source)
    path = os.pathsep.join([str(tmp_path), str(PACKAGE.parent)])
    text = run(sys.executable, "-m", "restride", "doctor", env={**os.environ, "PYTHONPATH": path})
    assert f"loaded 9.3.1 for CUDA 12.6 from {library}" in text


def test_an_error_crosses_from_one_library_to_another():
    code = f"""
import ctypes
core, files = ctypes.CDLL("{PACKAGE}/librestride.so.0"), ctypes.CDLL("{PACKAGE}/librestride_files.so.0")
core.restride_last_error.restype = ctypes.c_char_p
print(files.restride_inspect(None, None, None) != 0, core.restride_last_error().decode())
"""
    assert re.match("True .* must not be NULL", run(sys.executable, "-c", code))


@self_contained
def test_it_has_every_part():
    text = run(sys.executable, "-m", "restride", "doctor")
    assert "not built" not in text and "none in this build" not in text
    assert re.search(r"architectures 75-real .*120-real", text) and re.search("cuDNN +built against 9", text)


@self_contained
def test_it_loads_only_its_own_libraries_and_those_that_come_with_glibc():
    own = {path.name for path in BINARIES}
    assert {"librestride.so.0", "librestride_cudnn.so.0", "librestride_files.so.0", "restride"} <= own
    for path in BINARIES:
        text = run("readelf", "--dynamic", path)
        for name in set(re.findall(r"NEEDED.*\[(.*)\]", text)) - own:
            assert re.match(r"(lib(c|m|dl|rt|pthread|gcc_s|z)|ld-linux-x86-64)\.so", name), (path, name)
        for search_path in re.findall(r"PATH\).*\[(.*)\]", text):
            assert all(entry.startswith("$ORIGIN") for entry in search_path.split(":")), (path, search_path)


@self_contained
def test_it_exports_nothing_of_what_it_links_statically():
    for path in BINARIES:
        if path.is_relative_to(PACKAGE) and ".so" in path.name:
            names = [line.split()[-1] for line in run("nm", "-D", "--defined-only", path).splitlines()]
            assert [name for name in names if not re.search("restride|RESTRIDE|PyInit_", name)] == []


@self_contained
def test_it_carries_the_licences():
    licensed = " ".join(str(path) for path in DISTRIBUTION.files if "licenses" in path.parts)
    copied = [
        re.match("lib([a-z0-9]+?)(16)?-", path.name)[1] for path in BINARIES if path.parent.name == "restride.libs"
    ]
    elsewhere = {"sz": "libaec", "sharpyuv": "libwebp"}
    for name in [*copied, "hdf5", "netcdf", "highway", "cuda-cudart", "libstdc++", "nanobind", "dlpack"]:
        assert elsewhere.get(name, name) in licensed
