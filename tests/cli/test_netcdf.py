"""An output that was netCDF opens in netCDF4 and xarray with every value at its old coordinates, or is refused."""

import json
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

netcdf4 = pytest.importorskip("netCDF4")
xarray = pytest.importorskip("xarray")

BACKWARDS = slice(None, None, -1)


def values(*shape, dtype="f4"):
    return (np.random.default_rng(shape).random(shape) * 200 - 100).astype(dtype)


def weather():
    lat = np.array([60.0, 30, 0])
    return xarray.Dataset(
        {
            "rain": (("time", "lat", "lon"), values(4, 3, 5)),
            "wind": (("time", "lat", "lon"), values(4, 3, 5, dtype="i2")),
            "height": (("lat", "lon"), values(3, 5)),
            "lat_bounds": (("lat", "side"), np.stack([lat + 15, lat - 15], 1)),
            "spread": (("member", "lat"), values(6, 3, dtype="f8")),
        },
        {"time": 1e9 + np.arange(4.0), "lat": ("lat", lat, {"bounds": "lat_bounds"}), "lon": np.arange(5.0) * 0.1},
    )


def converted(restride, *flags):
    """The output as xarray sees it, once netCDF4 has read all of it."""
    restride.messages = restride.ok("convert", "in.nc", "out.h5", "--force", "--verify", *flags).stderr
    with netcdf4.Dataset(restride.folder / "out.h5") as file:
        assert all(variable[...] is not None for variable in file.variables.values())
    return xarray.load_dataset(restride.folder / "out.h5", engine="netcdf4")


def refusal(restride, *flags):
    message = restride.fails("convert", "in.nc", "refused.h5", *flags)
    assert "in.nc" in message
    return message


@pytest.fixture
def data(restride):
    data = weather()
    data.to_netcdf(restride.folder / "in.nc")
    return data


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF4_CLASSIC"])
@pytest.mark.parametrize("seed", range(5))
def test_any_permutations_and_flips_keep_every_value_at_its_coordinates(restride, kind, seed):
    draw, data = random.Random(seed), weather()
    encoding = {"rain": {"zlib": True, "chunksizes": (3, 2, 4)}}
    data.to_netcdf(restride.folder / "in.nc", format=kind, unlimited_dims=["time"][: seed % 2], encoding=encoding)
    rules, flipped, orders = [], set(), {}
    for name in draw.sample(["rain", "wind", "height", "spread", "lon"], 3):
        letters = dict(zip(data[name].dims, "ABC", strict=False))
        orders[name] = tuple(draw.sample(data[name].dims, data[name].ndim))
        own = {dimension for dimension in letters if draw.random() < 0.4}
        flipped |= own
        right = "".join("-" * (dimension in own) + letters[dimension] for dimension in orders[name])
        rules.append(f"--rule={name}={''.join(letters.values())}->{right}")
    got, expected = converted(restride, *rules), data.isel(dict.fromkeys(flipped, BACKWARDS))
    assert set(got.variables) == set(data.variables)
    for name in data.variables:
        xarray.testing.assert_equal(got[name], expected[name].transpose(*orders.get(name, data[name].dims)))


def test_a_flip_reaches_converted_arrays_groups_and_a_dimension_used_twice(restride, data):
    with netcdf4.Dataset(restride.folder / "in.nc", "a") as file:
        group = file.createGroup("g")
        group.createVariable("pairs", "f4", ("lat", "lat"))[...] = values(3, 3)
        own = file.createGroup("own")
        own.createDimension("lat", 3)
        own.createVariable("x", "f4", ("lat",))[...] = values(3)
    got = converted(restride, "--rule", "height=YX->-YX", "--from", "TYX", "--to", "XYT", "--dtype", "float64")
    xarray.testing.assert_equal(got.rain, data.rain.sortby("lat").transpose("lon", "lat", "time"))
    assert (got.rain.dtype, got.rain.restride_layout) == ("f8", "1:X-YT")
    with netcdf4.Dataset(restride.folder / "out.h5") as file:
        assert_array_equal(file["g/pairs"][...], values(3, 3)[::-1, ::-1])
        assert_array_equal(file["own/x"][...], values(3))


def test_another_format_gets_flipped_coordinates_and_no_bare_dimension(restride, data):
    with netcdf4.Dataset(restride.folder / "in.nc", "a") as file:
        file.createVariable("side", "f4", ("lon",))[...] = values(5)
    restride.ok("convert", "in.nc", "out.npz", "--rule", "rain=TYX->T(-YX)")
    with np.load(restride.folder / "out.npz") as got:
        assert set(got) == {*data.variables, "side"}
        assert_array_equal(got["side"], values(5))
        assert_array_equal(got["rain"], data.rain.values[:, ::-1].reshape(4, 15))
        for name in ("lat", "lat_bounds", "height"):
            assert_array_equal(got[name], data[name].values[::-1])


def test_a_flip_that_an_array_cannot_follow_is_refused(restride, data):
    with netcdf4.Dataset(restride.folder / "in.nc", "a") as file:
        file.createVariable("city", str, ("lon",))[...] = np.array(list("abcde"), object)
    assert "'city' must be flipped with its dimension 'lon'" in refusal(restride, "--rule", "height=YX->Y-X")
    expected = xarray.load_dataset(restride.folder / "in.nc").isel(lon=BACKWARDS)
    xarray.testing.assert_identical(converted(restride, "--to=lat,-lon"), expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_variable_that_stops_short_has_the_length_of_its_dimension(restride):
    with netcdf4.Dataset(restride.folder / "in.nc", "w") as file:
        file.createDimension("step", None)
        file.createDimension("x", 3)
        file.createVariable("step", "f4", ("step",))[:7] = np.arange(7)
        file.createVariable("short", "f4", ("step", "x"), fill_value=-1)[:2] = values(2, 3)
        file.createVariable("unmarked", ">i2", ("step", "x"), endian="big")[:1] = 5
        file.createVariable("never", "f8", ("step", "x"))
        file.createVariable("across", "f4", ("x", "step"), fill_value=-1)[:, :2] = values(3, 2)
    # netCDF's library misreads a short variable whose unlimited dimension is not its first.
    data = xarray.load_dataset(restride.folder / "in.nc", drop_variables="across")
    data["across"] = (("x", "step"), np.pad(values(3, 2), [(0, 0), (0, 5)], constant_values=np.nan))
    xarray.testing.assert_equal(converted(restride, "--to=x,-step"), data.transpose("x", "step").isel(step=BACKWARDS))
    restride.ok("convert", "in.nc", "out.zarr", "--verify")
    xarray.testing.assert_equal(xarray.load_dataset(restride.folder / "out.zarr"), data)
    messages = restride.ok("convert", "in.nc", "out.npz").stderr
    assert "short@_FillValue" in messages or "across@_FillValue" in messages
    assert not any(word in messages for word in ("_NCProperties", "CLASS", "_LIST", "_Netcdf4"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--from TYX --to TCYX", "added"),
        ("--rule rain=TYX->T(YX)", "merged"),
        ("--rule rain=(AB)YX->ABYX:A=2", "split"),
        ("--from TYX --pad X=8", "padded"),
        ("--from TYC --to TYC2c", "padded"),
        ("--from TYX --dtype float16", "no float16"),
        ("--from TYX --dtype bfloat16", "no bfloat16"),
        ("--from TYX --dtype bool", "no bool"),
        ("--rule lat_bounds=YV->VY", "stay last"),
    ],
)
def test_what_netcdf_cannot_hold_is_refused(restride, data, flags, words):
    message = refusal(restride, *flags.split())
    assert words in message and ("'rain'" in message or "'lat_bounds'" in message)
    restride.ok("convert", "in.nc", "out.npz", *flags.split())


def test_rank_alone_matches_only_one_list_of_dimensions(restride, data):
    for flags in (["--from", "YX", "--to", "XY"], ["--rule", "YX->XY"]):
        assert "'height' (lat, lon) and 'spread' (member, lat)" in refusal(restride, *flags)
    got = converted(restride, "--from", "YX", "--to", "XY", "--select", "height", "--select", "spread")
    assert (got.height.dims, got.spread.dims) == (("lon", "lat"), ("lat", "member"))

    data.drop_vars("spread").assign(label=("lon", np.array(list("abcde"), "S3"))).to_netcdf(restride.folder / "in.nc")
    got = converted(restride, "--from", "YX", "--to", "XY")
    xarray.testing.assert_equal(got.height, data.height.T)
    xarray.testing.assert_equal(got.lat_bounds, data.lat_bounds)
    assert_array_equal(got.label, np.array(list("abcde"), "S3"))


def test_a_cast_spares_the_coordinates(restride, data):
    data = data.assign_coords(angle=(("lat", "lon"), values(3, 5, dtype="f8"))).drop_vars("spread")
    data.astype("f8").assign(lat_bounds=data.lat_bounds).to_netcdf(restride.folder / "in.nc")
    got = converted(restride, "--dtype", "float32")
    xarray.testing.assert_equal(got, data)
    assert [got[name].dtype for name in ("rain", "time", "angle", "lat_bounds")] == ["f4", "f8", "f8", "f8"]
    got = converted(restride, "--from", "YX", "--to", "XY", "--scale", "2")
    xarray.testing.assert_equal(got.height, (data.height * 2).T)


@pytest.mark.parametrize(
    ("dtype", "attributes", "flags", "outcome"),
    [
        ("f8", {"_FillValue": 1e20, "missing_value": 1e20}, "--dtype float32", 1),
        ("f4", {"_FillValue": -999, "valid_range": np.float32([-100.1, 100.1])}, "--dtype float64 --scale 4", 4),
        ("i2", {"_FillValue": -999, "scale_factor": 0.5}, "--dtype float32", 1),
        (">i2", {"_FillValue": -999}, "--dtype int32", 1),
        ("i2", {}, "--dtype float32", 1),
        ("f4", {"_FillValue": np.nan}, "--dtype int16", "cannot hold 5 of the values of 'x'"),
        ("i2", {"_FillValue": -999}, "--dtype int8", "_FillValue"),
        ("f8", {"_FillValue": 1e300}, "--dtype float32", "_FillValue"),
        ("f4", {"_FillValue": -999}, "--mean 1,2,3,4,5", "channel"),
        ("i2", {"scale_factor": 0.5}, "--dtype float32 --scale 2", "packed"),
        ("i2", {"_Unsigned": "true"}, "--dtype float32", "_Unsigned"),
    ],
)
def test_missing_values_stay_missing(restride, dtype, attributes, flags, outcome):
    with netcdf4.Dataset(restride.folder / "in.nc", "w") as file:
        file.createDimension("y", 3)
        file.createDimension("c", 5)
        options = {"fill_value": attributes.get("_FillValue"), "endian": "big" if ">" in dtype else "native"}
        x = file.createVariable("x", dtype, ("y", "c"), chunksizes=(1, 5), **options)
        x[:2] = values(2, 5).round()
        x.setncatts({name: value for name, value in attributes.items() if name != "_FillValue"})
        expected = x[...].astype("f8").filled(np.nan)
    flags = ["--from", "YC", "--to", "CY", *flags.split()]
    if isinstance(outcome, str):
        assert outcome in refusal(restride, *flags)
        return
    assert np.isnan(expected[2]).all()
    assert_array_equal(converted(restride, *flags).x, expected.T * outcome)
    assert "warning" not in restride.messages
    with netcdf4.Dataset(restride.folder / "out.h5") as file:
        assert_array_equal(file["x"][...].astype("f8").filled(np.nan), expected.T * outcome)
        assert file["x"].getncattr("_FillValue").dtype == file["x"].dtype


def test_inspect_shows_dimensions_and_attributes(restride, data):
    arrays = json.loads(restride.ok("inspect", "in.nc", "--json", "--attributes").stdout)["arrays"]
    assert {a["name"]: tuple(a["dimensions"]) for a in arrays} == {name: data[name].dims for name in data.variables}
    assert next(array for array in arrays if array["name"] == "lat")["attributes"]["bounds"] == "lat_bounds"
    text = restride.ok("inspect", "in.nc", "--attributes").stdout
    assert "netCDF-4" in text and "(time, lat, lon)" in text and "@_FillValue = nan" in text


def test_names_with_needless_slashes_become_paths(restride):
    arrays = {"/a/x": values(2, 3), "a//y": values(4), "./z": values(5)}
    np.savez(restride.folder / "in.npz", **arrays)
    restride.ok("convert", "in.npz", "out.nc")
    with netcdf4.Dataset(restride.folder / "out.nc") as file:
        for path, array in zip(["a/x", "a/y", "z"], arrays.values(), strict=True):
            assert_array_equal(file[path][...], array)
