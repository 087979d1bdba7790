"""Every filter of hdf5plugin, read back through h5py."""

import os

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

hdf5plugin = pytest.importorskip("hdf5plugin")

# HDF5 never unloads its plug-ins, whose memory then counts as a leak.
PLUGINS = os.environ | {
    "HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH,
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",
}
X = np.random.default_rng(0).integers(0, 16, (6, 40, 56))

# Each with the positions of the parameters that a user chooses.
LOSSLESS = {
    "bitshuffle-lz4": (hdf5plugin.Bitshuffle(cname="lz4"), slice(3, None)),
    "bitshuffle-zstd": (hdf5plugin.Bitshuffle(1024, "zstd", 5), slice(3, None)),
    "blosc": (hdf5plugin.Blosc("zstd", 3), slice(4, 7)),
    "blosc2": (hdf5plugin.Blosc2("zstd", 3, hdf5plugin.Blosc2.BITSHUFFLE), slice(4, 7)),
    "bzip2": (hdf5plugin.BZip2(5), slice(None)),
    "lz4": (hdf5plugin.LZ4(8192), slice(None)),
    "zstd": (hdf5plugin.Zstd(7), slice(None)),
}
OTHERS = {
    "Blosc2": (lambda: hdf5plugin.Blosc2(filters=hdf5plugin.Blosc2.TRUNC_PREC), "f4"),
    "ZFP": (lambda: hdf5plugin.Zfp(accuracy=0.1), "f4"),
    "SZ": (lambda: hdf5plugin.SZ(absolute=0.1), "f4"),
    "SZ3": (lambda: hdf5plugin.SZ3(absolute=0.1), "f4"),
    "SPERR": (lambda: hdf5plugin.Sperr(), "f4"),
    "FCIDECOMP": (lambda: hdf5plugin.FciDecomp(), "u2"),
    "HTJ2K": (lambda: hdf5plugin.Htj2k(), "u2"),
}


def parameters(dataset):
    return dataset.id.get_create_plist().get_filter(0)[2]


@pytest.mark.parametrize("name", LOSSLESS)
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--rule x=NHW->NWH", X.transpose(0, 2, 1).astype("u2")),
        ("--rule x=NHW->(NWH) --dtype float64", X.transpose(0, 2, 1).ravel().astype("f8")),
    ],
)
def test_a_lossless_filter_keeps_its_parameters(restride, name, flags, expected):
    options, chosen = LOSSLESS[name]
    with h5py.File(restride.folder / "in.h5", "w") as file:
        file["type"] = np.dtype("u2")
        file.create_dataset("x", data=X.astype("u2"), chunks=(2, 40, 56), **options)
        file.create_dataset("named", data=X, dtype=file["type"], chunks=(2, 40, 56), **options)
        before = parameters(file["x"])[chosen]
    assert "warning" not in restride.ok("convert", "in.h5", "out.h5", "--verify", *flags.split(), env=PLUGINS).stderr
    with h5py.File(restride.folder / "out.h5") as file:
        assert_array_equal(file["x"][...], expected, strict=True)
        assert_array_equal(file["named"][...], X)
        assert parameters(file["x"])[chosen] == parameters(file["named"])[chosen] == before
        assert file["x"].id.get_storage_size() < 0.9 * expected.nbytes


@pytest.mark.parametrize("name", ["bitshuffle-zstd", "blosc", "blosc2"])
def test_the_parameters_are_those_that_the_plug_in_would_choose(restride, name):
    with h5py.File(restride.folder / "in.h5", "w") as file:
        file.create_dataset("x", data=X.astype("u2"), chunks=(2, 20, 28), **LOSSLESS[name][0])
    report = restride.ok("convert", "in.h5", "out.h5", "--rule", "x=NHW->WNH", "--dtype", "float32", env=PLUGINS).stderr
    assert name.partition("-")[0] in report.lower() and "gzip" not in report
    with h5py.File(restride.folder / "out.h5", "a") as file:
        twin = file.create_dataset("twin", file["x"].shape, "f4", chunks=file["x"].chunks, **LOSSLESS[name][0])
        assert parameters(file["x"])[2:] == parameters(twin)[2:]


@pytest.mark.parametrize("name", OTHERS)
def test_any_other_is_dropped_from_a_converted_array_and_kept_on_a_carried_one(restride, name):
    options, dtype = OTHERS[name]
    chunks = (1 if dtype == "u2" else 2, 40, 56)
    with h5py.File(restride.folder / "in.h5", "w") as file:
        file["type"] = np.dtype(dtype)
        for key, type in (("x", dtype), ("carried", dtype), ("named", file["type"])):
            file.create_dataset(key, data=X.astype(dtype), dtype=type, chunks=chunks, **options())
    messages = restride.ok("convert", "in.h5", "out.h5", "--verify", "--rule", "x=NHW->WNH", env=PLUGINS).stderr
    assert "'x' is stored without filter" in messages and f"({name})" in messages and "gzip" not in messages
    with h5py.File(restride.folder / "in.h5") as old, h5py.File(restride.folder / "out.h5") as new:
        assert_array_equal(new["x"][...], old["x"][...].transpose(2, 0, 1))
        for key in ("carried", "named"):
            assert_array_equal(new[key][...], old[key][...])
            assert parameters(new[key]) == parameters(old[key])
