"""The public files in RESTRIDE_MORE_SAMPLE_FILES read as their own libraries read them."""

import os
from pathlib import Path

import numpy as np
import pytest
from science_support import convert, dataset, headers, quiet, same, xarray, zarr

FOLDER = os.environ.get("RESTRIDE_MORE_SAMPLE_FILES")
pytestmark = [quiet, pytest.mark.skipif(not FOLDER, reason="RESTRIDE_MORE_SAMPLE_FILES is not set")]


def samples(*patterns):
    paths = (
        sorted(path for pattern in patterns for path in Path(FOLDER).resolve().glob(pattern)) if FOLDER else [Path()]
    )
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def zarr_arrays(path):
    root = zarr.open(path, mode="r")
    members = [("", root)] if isinstance(root, zarr.Array) else root.members(max_depth=None)
    return {name: item[...] for name, item in members if isinstance(item, zarr.Array)}


def netcdf_variables(path):
    with pytest.importorskip("netCDF4").Dataset(path) as file:
        file.set_auto_maskandscale(False)
        return {name: (variable.dimensions, variable[...]) for name, variable in file.variables.items()}


def assert_arrays(got, expected):
    assert set(got) == set(expected)
    for name, array in expected.items():
        same(got[name], array)


@samples("*.zarr")
def test_zarr(restride, path):
    expected = zarr_arrays(path)
    for version in (2, 3):
        assert_arrays(zarr_arrays(convert(restride, path, "out.zarr", "--zarr-format", version)), expected)
    if "bcsd" in path.name:
        xarray.testing.assert_identical(dataset(convert(restride, path, "out.nc")), dataset(path))


@samples("*.nc")
def test_netcdf(restride, path):
    if any("immovable" in header for header in headers(restride, path).values()):
        assert "bzip2" in restride.fails("convert", path, "out.zarr")
        return
    expected = netcdf_variables(path)
    assert_arrays(zarr_arrays(convert(restride, path, "out.zarr")), {name: pair[1] for name, pair in expected.items()})
    for source in ("out.zarr", path):
        got = netcdf_variables(convert(restride, source, "out.nc", "--compress", "gzip"))
        assert_arrays({name: pair[1] for name, pair in got.items()}, {name: pair[1] for name, pair in expected.items()})
        assert all(got[name][0] == pair[0] for name, pair in expected.items())
    if not path.name.startswith(("netcdfc", "scipy")):  # Those hold what xarray refuses.
        xarray.testing.assert_equal(dataset(restride.folder / "out.nc"), dataset(path))
        # JSON has no float32, so xarray unpacks in float64 there.
        xarray.testing.assert_allclose(dataset(restride.folder / "out.zarr"), dataset(path), rtol=2e-7, atol=0)


@samples("*.tif", "*.tiff")
def test_tiff(restride, path):
    read = pytest.importorskip("tifffile").imread
    same(np.load(convert(restride, path, "out.npy")), read(path))
    same(read(convert(restride, path, "out.tif")), read(path))


@samples("*.nii", "*.nii.gz", "*.hdr")
def test_nifti(restride, path):
    nibabel = pytest.importorskip("nibabel")
    load = nibabel.Nifti2Image.from_filename if "dconn" in path.name else nibabel.load
    old, new = load(path), load(convert(restride, path, "out.nii"))
    same(np.load(convert(restride, path, "out.npy")), old.dataobj.get_unscaled())
    same(new.dataobj, old.dataobj)
    same(new.affine, old.affine)
    if "dconn" not in path.name:
        new = load(convert(restride, path, "out.nii", "--to=z,-x,y"))
        old, new = nibabel.as_closest_canonical(old), nibabel.as_closest_canonical(new)
        same(new.dataobj, old.dataobj)
        np.testing.assert_allclose(new.affine, old.affine, atol=1e-4)


@samples("*.mat")
def test_matlab(restride, path):
    io = pytest.importorskip("scipy.io")
    with np.load(convert(restride, path, "out.npz")) as got:
        stored = io.loadmat(path, variable_names=list(got))
        for name in got:
            np.testing.assert_array_equal(got[name], stored[name])
        if "table" not in path.name:  # SciPy cannot list its objects.
            others = ("char", "struct", "cell", "sparse", "object", "function")
            listed = {name: shape for name, shape, kind in io.whosmat(path) if kind not in others}
            assert {name: got[name].shape for name in got} == listed
