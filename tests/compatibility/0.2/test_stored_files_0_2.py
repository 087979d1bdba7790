"""Files that `restride convert` 0.2 wrote from the made-up arrays below. Later releases must open them unchanged."""

import contextlib
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import restride

pytestmark = pytest.mark.filterwarnings("ignore::restride.FileWarning")

FILES = Path(__file__).parents[1] / "files/0.2"

IMAGES = np.arange(120, dtype="uint8").reshape(2, 4, 5, 3)  # NHWC
BLOCKS = np.pad(IMAGES, [(0, 0)] * 3 + [(0, 1)]).reshape(2, 4, 5, 2, 2).transpose(0, 3, 1, 2, 4)
KERNEL = np.arange(48, dtype="float32").reshape(4, 3, 2, 2) / 8 - 1  # OIHW
VOLUME = np.arange(120, dtype="uint16").reshape(2, 3, 4, 5) * 500  # z, c, y, x
CHANNELS = VOLUME.swapaxes(0, 1)
MAPS = np.arange(24, dtype="float32").reshape(2, 3, 4) / 4 - 1  # time, lat, lon
MAPS[1, 2, 0] = np.nan
RAIN = MAPS[:, ::-1].T
SCALE, OFFSET, MISSING = 5.75 / 65534, 1.875, -32768
PACKED = np.nan_to_num(np.round((RAIN.astype("float64") - OFFSET) / SCALE), nan=MISSING).astype("int16")
AFFINE = [[0, -2, 0, 14], [3, 0, 0, 20], [0, 0, 4, 30], [0, 0, 0, 1]]
SIZES = {"Z": 3, "Y": 0.25, "X": 0.5}


class Stored(NamedTuple):
    values: np.ndarray
    dimensions: str = ""
    record: str | None = None


WEATHER = {"lat": Stored(np.float64([40, 20, 10]), "lat"), "rain": Stored(RAIN, "lon lat time")}
FLIPPED = Stored(KERNEL[:, :, ::-1, ::-1], "o i h w", "1:OI-H-W")
MERGED = Stored(KERNEL.transpose(0, 2, 3, 1).reshape(4, 12), "", "1:O(HWI)")
BRAIN = {"": Stored(VOLUME[0, ::-1].swapaxes(0, 1).astype("int16"), "x y z")}

# The array of a file that holds only one has the empty name. A digit in a store's name is its version of Zarr.
CONTENTS = {
    "weather.nc": WEATHER | {"kernel": FLIPPED},
    "packed.nc": WEATHER | {"rain": Stored(PACKED, "lon lat time")},
    "weather2.zarr": WEATHER,
    "weather3.zarr": WEATHER,
    "sharded3.zarr": {"": Stored(VOLUME, "z c y x")},
    "column_major2.zarr": {"": Stored(VOLUME.T, "w h c d", "1:WHCD")},
    "column_major3.zarr": {"": Stored(VOLUME.T, "w h c d", "1:WHCD")},
    "records3.zarr": {"blocked": Stored(BLOCKS, "", "2:NCHW[C2]:C=3"), "flipped": FLIPPED, "merged": MERGED},
    "image2.ome.zarr": {"0": Stored(CHANNELS, "c z y x")},
    "image3.ome.zarr": {"0": Stored(CHANNELS, "c z y x")},
    "image.ome.tif": {"": Stored(CHANNELS, "c z y x")},
    "imagej.tif": {"": Stored(VOLUME, "z c y x")},
    "tiled.tif": {"": Stored(CHANNELS, "c z y x")},
    "brain.nii": BRAIN,
    "brain.nii.gz": BRAIN,
    "compressed.h5": dict.fromkeys(["blosc", "gzip", "zstd"], Stored(CHANNELS, "", "1:CDHW")),
}


@contextlib.contextmanager
def optional_parts():
    """Skips in a build without the calls on files, or without a library, whose package the refusal names."""
    try:
        yield
    except (ImportError, ValueError, TypeError) as error:
        if isinstance(error, ImportError) or any(
            word.startswith("lib") and "-dev" in word for word in str(error).split()
        ):
            pytest.skip(str(error))
        raise


def read_without_restride(path):
    if path.suffix == ".zarr":
        zarr = pytest.importorskip("zarr")
        root = zarr.open(path, mode="r")
        assert str(root.metadata.zarr_format) in path.name
        found = {}
        for name, array in root.arrays() if isinstance(root, zarr.Group) else [("", root)]:
            names = array.attrs.get("_ARRAY_DIMENSIONS") or getattr(array.metadata, "dimension_names", None) or []
            found[name] = Stored(array[...], " ".join(names), array.attrs.get("restride_layout"))
        return found
    if path.suffix == ".nc":
        with pytest.importorskip("netCDF4").Dataset(path) as file:
            file.set_auto_maskandscale(False)
            arrays = file.variables.items()
            return {
                name: Stored(a[...], " ".join(a.dimensions), getattr(a, "restride_layout", None)) for name, a in arrays
            }
    if path.suffix == ".h5":
        pytest.importorskip("hdf5plugin")
        with pytest.importorskip("h5py").File(path) as file:
            return {name: Stored(array[...], "", array.attrs.get("restride_layout")) for name, array in file.items()}
    if path.suffix == ".tif":
        pytest.importorskip("imagecodecs")
        with pytest.importorskip("tifffile").TiffFile(path) as file:
            (series,) = file.series
            assert series.kind == {"image.ome.tif": "ome", "imagej.tif": "imagej", "tiled.tif": "shaped"}[path.name]
            return {"": Stored(series.asarray(), " ".join(series.axes.lower()))}
    return {"": Stored(np.asarray(pytest.importorskip("nibabel").load(path).dataobj), "x y z")}


@pytest.mark.parametrize("name", CONTENTS)
def test_the_file_is_as_it_was_written(name):
    found = read_without_restride(FILES / name)
    assert found.keys() == CONTENTS[name].keys()
    for key, expected in CONTENTS[name].items():
        assert_array_equal(found[key].values, expected.values, strict=True, err_msg=key)
        assert found[key][1:] == expected[1:]


@pytest.mark.parametrize("name", CONTENTS)
def test_restride_reads_every_value_name_and_record(name):
    with optional_parts():
        headers, loaded = restride.inspect(FILES / name).arrays, restride.load(FILES / name)
    tensors = loaded if isinstance(loaded, dict) else {"": loaded}
    assert headers.keys() == tensors.keys() == CONTENTS[name].keys()
    for key, (values, dimensions, record) in CONTENTS[name].items():
        assert_array_equal(np.asarray(tensors[key].storage()), values, strict=True, err_msg=key)
        assert headers[key].dimensions == tuple(dimensions.split())
        assert headers[key].layout == (record or "").partition(":")[2]
        assert headers[key].order == ("F" if name.startswith(("column_major", "brain")) else "C")


def attributes_of(name, array):
    with optional_parts():
        return restride.inspect(FILES / name, attributes=True).arrays[array].attributes


@pytest.mark.parametrize("name", ["weather.nc", "packed.nc", "weather2.zarr", "weather3.zarr"])
def test_a_dataset_keeps_its_meaning(name, tmp_path):
    with pytest.importorskip("xarray").open_dataset(
        FILES / name, engine="zarr" if "zarr" in name else "netcdf4"
    ) as data:
        assert (data.title, data.rain.units, list(data.coords)) == ("made up", "mm", ["lat"])
        assert_allclose(data.rain, RAIN, atol=SCALE)
    with optional_parts():
        restride.convert_file(FILES / name, tmp_path / "rain.npy", select="rain", unpack=name == "packed.nc")
    assert_allclose(np.load(tmp_path / "rain.npy"), RAIN, atol=SCALE)
    assert restride.inspect(FILES / name, attributes=True).attributes["title"] == "made up"
    attributes = attributes_of(name, "rain")
    assert attributes["units"] == "mm"
    assert_array_equal(attributes["_FillValue"], MISSING if name == "packed.nc" else np.nan)


@pytest.mark.parametrize("name", ["image2.ome.zarr", "image3.ome.zarr", "image.ome.tif", "imagej.tif"])
def test_an_image_keeps_its_pixel_sizes(name):
    if name.endswith(".zarr"):
        root = pytest.importorskip("zarr").open(FILES / name, mode="r").attrs
        (image,) = root.get("ome", root)["multiscales"]
        assert [axis["name"] for axis in image["axes"]] == list("czyx")
        _, *sizes = image["datasets"][0]["coordinateTransformations"][0]["scale"]
    else:
        with pytest.importorskip("tifffile").TiffFile(FILES / name) as file:
            if file.is_ome:
                pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
                sizes = [float(pixels.get(f"PhysicalSize{axis}")) for axis in SIZES]
            else:
                sizes = [file.imagej_metadata["spacing"], *(1 / count for count in file.pages[0].resolution[::-1])]
    assert sizes == list(SIZES.values())
    attributes = attributes_of(name, *CONTENTS[name])
    for axis, size in SIZES.items():
        assert (attributes[f"PhysicalSize{axis}"], attributes[f"PhysicalSize{axis}Unit"]) == (size, "µm")


@pytest.mark.parametrize("name", ["brain.nii", "brain.nii.gz"])
def test_a_volume_keeps_its_place(name):
    assert_array_equal(pytest.importorskip("nibabel").load(FILES / name).affine, AFFINE)
    assert_array_equal(np.reshape(attributes_of(name, "")["affine"], (4, 4)), AFFINE)


def test_a_recipe_gives_the_same_arrays(tmp_path):
    with optional_parts():
        restride.convert_file(FILES / "records3.zarr", tmp_path / "new.safetensors", recipe=FILES / "recipe.toml")
    found = restride.load(tmp_path / "new.safetensors")
    expected = {"conv.a": KERNEL[:2], "conv.b": KERNEL[2:], "dense": KERNEL}
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert_array_equal(np.asarray(found[name]), array.astype("float16"), strict=True)
