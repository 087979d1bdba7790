"""Makes and loads scientific datasets, with the libraries that own their formats."""

import json
import warnings

import numpy as np
import pytest

h5py = pytest.importorskip("h5py")
xarray = pytest.importorskip("xarray")
zarr = pytest.importorskip("zarr")

# zarr-python warns of what it writes itself: consolidated metadata, and types that the specification lacks.
quiet = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def values(shape, dtype="f4"):
    """All different where the type allows it, and without NaN."""
    random = np.random.default_rng([len(shape), *shape])
    dtype = np.dtype(dtype)
    if dtype.kind in "fc":
        parts = random.random((2, *shape)) * 200 - 100
        return np.asarray(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)
    return np.asarray(random.integers(0, 2 if dtype.kind == "b" else 30000, shape)).astype(dtype)


def convert(restride, source, output, *flags):
    """Returns the path of the verified output."""
    restride.messages = restride.ok("convert", source, output, "--force", "--verify", *flags).stderr
    return restride.folder / output


def as_npy(restride, source, *flags):
    return np.load(convert(restride, source, "as.npy", *flags))


def headers(restride, path):
    return {array["name"]: array for array in json.loads(restride.ok("inspect", path, "--json").stdout)["arrays"]}


def dataset(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return xarray.load_dataset(path, engine="zarr" if path.suffix == ".zarr" else "netcdf4", **options)


def chunk_files(folder):
    return sorted(
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith(".") and path.name != "zarr.json"
    )


def same(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype.newbyteorder("<")) == (expected.shape, expected.dtype.newbyteorder("<"))
    np.testing.assert_array_equal(actual, expected)
