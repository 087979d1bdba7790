"""Dimensions by name, attributes and packing: xarray sees the same dataset in every format."""

import itertools

import numpy as np
import pytest
from science_support import as_npy, convert, dataset, h5py, headers, quiet, same, values, xarray

netcdf4 = pytest.importorskip("netCDF4")
pytestmark = quiet
INPUTS = ["3.nc", "4.nc", "2.zarr", "3.zarr"]


def weather():
    rain = values((4, 3, 5))
    rain[1, 2] = np.nan
    lat = np.array([60.0, 30, 0])
    data = xarray.Dataset(
        {
            "rain": (("time", "lat", "lon"), rain, {"units": "µm", "levels": [1.5, 2.5], "empty": ""}),
            "heat": (("time", "lat", "lon"), rain.astype("f8") + 200),
            "count": (("time", "member", "lon"), values((4, 2, 5), "i4") % 3),
            "land": (("lon", "lat"), values((5, 3), "?")),
            "lat_bounds": (("lat", "side"), np.stack([lat + 15, lat - 15], 1)),
            "crs": ((), np.int32(0), {"code": 4326}),
        },
        {
            "time": np.datetime64("2020-01-01", "ns") + np.arange(4) * np.timedelta64(6, "h"),
            "lat": ("lat", lat, {"bounds": "lat_bounds"}),
            "lon": np.arange(5.0) * 0.1,
            "angle": (("lat", "lon"), values((3, 5))),
            "city": ("lon", np.array(["Köln", "b", "", "dd", "e"], object)),
        },
        {"title": "weather", "version": 3},
    )
    data.rain.encoding = {"_FillValue": -999.0}
    data.heat.encoding = {"dtype": "i2", "scale_factor": 0.25, "add_offset": 200.0, "_FillValue": -1}
    return data


def write(restride, name, data=None):
    data, path = weather() if data is None else data, restride.folder / name
    if name.endswith(".zarr"):
        data.to_zarr(path, zarr_format=int(name[0]))
    else:
        data.to_netcdf(path, format="NETCDF4" if name == "4.nc" else "NETCDF3_64BIT", unlimited_dims=["time"])
    return dataset(path)


@pytest.mark.parametrize(("source", "output"), list(itertools.product(INPUTS, ["o.nc", "o2.zarr", "o3.zarr"])))
def test_xarray_sees_the_same_dataset(restride, source, output):
    before = write(restride, source)
    flags = ["--zarr-format", output[1]] if output.endswith(".zarr") else []
    after = dataset(convert(restride, source, output, "--to=lon,-lat,time", "--chunks", "time=-1,lat=2", *flags))
    assert "warning" not in restride.messages
    expected = before.isel(lat=slice(None, None, -1))
    orders = {"rain": "lon lat time", "heat": "lon lat time", "count": "lon member time", "angle": "lon lat"}
    assert set(after.variables) == set(before.variables) and set(after.coords) == set(before.coords)
    for name, variable in expected.variables.items():
        order = orders[name].split() if name in orders else variable.dims
        xarray.testing.assert_identical(after.variables[name], variable.transpose(*order))
    assert after.attrs == before.attrs and after.land.dtype == bool and after.heat.encoding["dtype"] == "i2"
    assert headers(restride, output)["rain"]["chunks"][1:] == [2, 4]
    if output.endswith(".nc"):
        with netcdf4.Dataset(restride.folder / output, "a") as file:
            assert file.dimensions["time"].isunlimited() == source.endswith(".nc")
            assert file["rain"][...].mask.sum() == 5


def test_groups_and_odd_variables_cross_to_zarr_and_back(restride):
    with netcdf4.Dataset(restride.folder / "in.nc", "w") as file:
        file.createDimension("x", 3)
        file.createDimension("y", 4)
        file.createVariable("x", "f4", ("x", "y"))[...] = values((3, 4))
        file.createVariable("y", "f4", ("x",))[...] = values((3,))
        group = file.createGroup("g")
        group.note = "inner"
        group.createDimension("x", 5)
        group.createVariable("pairs", "u2", ("x", "y", "x"))[...] = values((5, 4, 5), "u2")
        file.createGroup("bare").number = np.int16(3)
    convert(restride, "in.nc", "mid.zarr")
    with netcdf4.Dataset(convert(restride, "mid.zarr", "out.nc")) as file:
        assert [file[name].dimensions for name in ("x", "y", "g/pairs")] == [("x", "y"), ("x",), ("x", "y", "x")]
        assert (file["g"].note, file["bare"].number) == ("inner", 3)
        same(file["x"][...], values((3, 4)))
        same(file["y"][...], values((3,)))
        same(file["g/pairs"][...], values((5, 4, 5), "u2"))


def test_arrays_without_names_get_them(restride):
    np.savez(restride.folder / "in.npz", a=values((4, 3, 5)), b=values((6,), "i8"))
    after = dataset(convert(restride, "in.npz", "out.nc", "--from", "time,lat,lon", "--to", "lon,time"))
    assert after.a.dims == ("lon", "lat", "time")
    same(after.a, values((4, 3, 5)).T)
    same(after.b, values((6,), "i8"))
    same(as_npy(restride, "out.nc", "--to", "time,lat,lon"), values((4, 3, 5)))
    assert "names of dimensions" in restride.messages


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
@pytest.mark.parametrize("source", ["4.nc", "2.zarr"])
def test_packing_and_unpacking(restride, source, output):
    before = write(restride, source)
    after = dataset(convert(restride, source, output, "--unpack"))
    xarray.testing.assert_identical(after, before)
    assert after.heat.encoding["dtype"] == "f8" and "scale_factor" not in after.heat.encoding
    for dtype, steps in (("int16", 65534), ("uint8", 254)):
        after = dataset(convert(restride, source, output, "--pack", dtype, "--to", "lat,time"))
        assert (after.rain.encoding["dtype"], after.angle.dtype, after.lat_bounds.dtype) == (dtype, "f4", "f8")
        step = float(before.rain.max() - before.rain.min()) / steps
        np.testing.assert_allclose(after.rain.transpose(*before.rain.dims), before.rain, rtol=0, atol=0.51 * step)


def test_unsigned_bytes_and_valid_ranges_unpack(restride):
    with netcdf4.Dataset(restride.folder / "in.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("x", 4)
        x = file.createVariable("v", "i1", ("x",), fill_value=-1)
        x[...] = [1, -56, -1, 100]
        x.setncatts({"_Unsigned": "true", "scale_factor": np.float32(-0.5), "valid_min": np.int8(1)})
    same(as_npy(restride, "in.nc", "--unpack"), np.float32([-0.5, -100, np.nan, -50]))
    assert "valid_max" in restride.messages
    assert "scale_factor" not in restride.messages
    same(as_npy(restride, "in.nc"), np.int8([1, -56, -1, 100]))
    assert "stay packed" in restride.messages
    assert dataset(convert(restride, "in.nc", "out.nc", "--unpack")).v.attrs == {"valid_max": -0.5}


@pytest.mark.parametrize(
    ("output", "flags", "status", "words"),
    [
        ("o.zarr", "--to lat,depth", 1, "'depth', which no array has; the file has the dimensions"),
        ("o.zarr", "--to lat,lat", 2, "each dimension once"),
        ("o.zarr", "--chunks depth=3", 1, "'depth'"),
        ("o.zarr", "--chunks lat=0", 2, "from 1 up"),
        ("o.zarr", "--chunks lat=2,lon=2 --shards lon=3", 2, "no whole number"),
        ("o.zarr", "--shards lon=-1 --zarr-format 2", 2, "--zarr-format 3"),
        ("o.zarr", "--compress lzma", 2, "choose none"),
        ("o.zarr", "--compress gzip:10", 2, "up to 9"),
        ("o.zarr", "--rule rain=TYX->T(YX)", 1, "'rain' shares the dimension"),
        ("o.nc", "--to side,lat", 1, "stay last"),
        ("o.nc", "--select rain --dtype float16", 1, "no float16"),
        ("o.nc", "--select rain --dtype int8", 1, "_FillValue"),
        ("o.nc", "--pack float32", 2, "integer type"),
        ("o.npz", "--pack int16", 2, "attributes"),
        ("o.npz", "--chunks lat=2", 2, "not for the format npz"),
    ],
)
def test_refusals(restride, output, flags, status, words):
    write(restride, "3.nc")
    assert words in restride.fails("convert", "3.nc", output, *flags.split(), status=status)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("names", ["a", "ab"])
def test_netcdf_3_records_and_truncation(restride, kind, names):
    path = restride.folder / "in.nc"
    with netcdf4.Dataset(path, "w", format=kind) as file:
        file.createDimension("step", None)
        file.createDimension("x", 3)
        for name in names:
            file.createVariable(name, "i2", ("step", "x"))[:7] = values((7, 3), "i2") + ord(name)
    same(as_npy(restride, "in.nc", "--select", names[-1], "--to", "x,step"), values((7, 3), "i2").T + ord(names[-1]))
    path.write_bytes(path.read_bytes()[:-3])
    assert "truncated" in restride.fails("convert", "in.nc", "out.nc")


@pytest.mark.parametrize("flipped", ["lat", "y"])
def test_every_scale_of_an_axis_is_flipped_with_it(restride, flipped):
    with h5py.File(restride.folder / "in.h5", "w") as file:
        file["v"], file["y"], file["km"] = values((3, 5)), [1, 2, 3], [10, 20, 30]
        rows, columns = file["v"].dims
        rows.label, columns.label = "lat", "lon"
        for name in ("y", "km"):
            file[name].make_scale(name)
            rows.attach_scale(file[name])
    with h5py.File(convert(restride, "in.h5", "out.h5", f"--to=-{flipped},")) as file:
        same(file["v"], values((3, 5))[::-1])
        assert [list(scale) for scale in file["v"].dims[0].values()] == [[3, 2, 1], [30, 20, 10]]
    with h5py.File(restride.folder / "in.h5", "a") as file:
        file["edges"] = [0, 1, 2, 3]
        file["edges"].make_scale()
        file["v"].dims[0].attach_scale(file["edges"])
    assert "'edges'" in restride.fails("convert", "in.h5", "no.h5", f"--to=-{flipped},")


@pytest.mark.parametrize("version", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize(
    ("dtype", "flags", "factor"),
    [
        ("i2", "--unpack", 1),
        ("i2", "--dtype f4", 1),
        ("i2", "--dtype i4", 1),
        ("f4", "--scale 0.5", 0.5),
        ("f4", "--dtype f8", 1),
    ],
)
def test_what_the_default_fill_value_marks_stays_missing(restride, version, dtype, flags, factor):
    with netcdf4.Dataset(restride.folder / "in.nc", "w", format=version) as file:
        file.createDimension("x", 4)
        for name, mask in (("holed", [0, 1, 0, 0]), ("whole", False)):
            variable = file.createVariable(name, dtype, ("x",))
            variable[:] = np.ma.array([2, 4, 6, 8], mask=mask)
            if flags == "--unpack":
                variable.scale_factor = 1.0
    flags = flags.replace("f4", "float32").replace("f8", "float64").replace("i4", "int32").split()
    with netcdf4.Dataset(convert(restride, "in.nc", "out.nc", "--select", "*", *flags)) as file:
        assert (file["holed"][:] / factor).tolist() == [2, None, 6, 8]
        assert flags == ["--unpack"] or "_FillValue" not in file["whole"].ncattrs()
