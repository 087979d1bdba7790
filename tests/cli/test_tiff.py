"""TIFF against tifffile, in both directions."""

import numpy as np
import pytest
from science_support import as_npy, convert, headers, same, values, zarr

tifffile = pytest.importorskip("tifffile")
GREY = {"photometric": "minisblack"}
STACKS = {
    "imagej": ((2, 3, 4, 21, 35), "u2", {"imagej": True, "metadata": {"axes": "TZCYX"}, "byteorder": ">"}),
    "one directory": (
        (5, 2, 21, 35),
        "f4",
        {"imagej": True, "metadata": {"axes": "ZCYX"}, "truncate": True, "byteorder": ">"},
    ),
    "imagej rgb": ((5, 21, 35, 3), "u1", {"imagej": True, "metadata": {"axes": "TYXS"}}),
    "ome": (
        (2, 3, 5, 21, 35),
        "i2",
        {"ome": True, "metadata": {"axes": "CTZYX"}, "compression": "lzw", "predictor": True},
    ),
    "ome planar": (
        (2, 3, 21, 35),
        "u1",
        {"ome": True, "metadata": {"axes": "ZSYX"}, "photometric": "rgb", "planarconfig": "separate"},
    ),
    "big tiles": ((5, 21, 35), "f4", {"bigtiff": True, "tile": (16, 32), "compression": "zlib", "predictor": True}),
    "strips": ((2, 5, 21, 35), "f8", {"rowsperstrip": 4, "compression": "zstd", "metadata": {"axes": "ECYX"}}),
    "ones": ((5, 1, 35, 1), "c8", {"tile": (16, 16)}),
    "plain": ((5, 21, 35), "u4", {"metadata": None, "compression": "packbits"}),
    "jpeg": ((32, 48, 3), "u1", {"compression": "jpeg", "metadata": None}),
}


@pytest.mark.parametrize("kind", STACKS)
def test_reading(restride, kind):
    shape, dtype, options = STACKS[kind]
    tifffile.imwrite(restride.folder / "in.tif", values(shape, dtype), **options)
    with tifffile.TiffFile(restride.folder / "in.tif") as file:
        expected, axes = file.asarray(), file.series[0].axes
    got = as_npy(restride, "in.tif")
    if kind == "jpeg":  # Two builds of the decoder may round differently.
        np.testing.assert_allclose(got.astype(int), expected, atol=2)
    else:
        same(got, expected)
    if kind not in ("ones", "big tiles", "jpeg"):
        assert "".join(headers(restride, "in.tif")[""]["dimensions"]).upper() == axes
        same(as_npy(restride, "in.tif", "--to", axes[::-1], "--memory", "1M"), expected.T)


def test_several_images_and_a_thumbnail(restride):
    first, second = values((3, 8, 9), "u1"), values((5, 6), "f4")
    for options in ({"ome": True}, {}, {"shaped": False}):
        with tifffile.TiffWriter(restride.folder / "in.tif", **options) as file:
            file.write(first, **GREY)
            file.write(second)
            if "shaped" in options:
                file.write(second[:2, :3], subfiletype=1)
        with np.load(convert(restride, "in.tif", "out.npz")) as got:
            assert list(got) == ["series0", "series1"]
            same(got["series0"], first)
            same(got["series1"], second)
    assert "thumbnails" in restride.messages


@pytest.mark.parametrize(
    ("shape", "dtype", "name", "flags", "kind", "axes"),
    [
        ((2, 3, 700, 501), "u2", "o.tif", "--from ZCYX", "imagej", "ZCYX"),
        ((5, 21, 35, 3), "u1", "o.tif", "--from THWC --compress gzip", "imagej", "TYXS"),
        ((2, 3, 5, 21, 35), "i2", "o.ome.tif", "--from CTZYX --compress zstd", "ome", "CTZYX"),
        ((2, 21, 35, 3), "f4", "o.ome.tiff", "--from ZYXS --chunks Y=16,X=32 --compress gzip:1", "ome", "ZYXS"),
        ((3, 1, 21, 35), ">f8", "o.tif", "--from XZCY --chunks C=16,Y=16", "shaped", "XZCY"),
        ((7,), "i8", "o.tif", "", "shaped", None),
        ((6, 5, 1), "f2", "o.tif", "", "shaped", None),
    ],
)
def test_writing(restride, shape, dtype, name, flags, kind, axes):
    restride.put(values(shape, dtype))
    with tifffile.TiffFile(convert(restride, "in.npy", name, "--memory", "1M", *flags.split())) as file:
        series = file.series[0]
        same(series.asarray(), values(shape, dtype))
        assert series.kind == kind and axes in (None, series.axes)
        assert (file.pages[0].compression != 1, file.pages[0].is_tiled) == ("compress" in flags, "chunks" in flags)
        if kind == "imagej" and "compress" not in flags:
            offsets = [page.dataoffsets[0] for page in file.pages]
            assert set(np.diff(offsets)) == {file.pages[0].nbytes}


def test_the_steps_of_the_axes_follow(restride):
    data = values((2, 5, 21, 35), "u2")
    metadata = {"axes": "TZYX", "unit": "um", "spacing": 3.5, "finterval": 2}
    tifffile.imwrite(restride.folder / "in.tif", data, imagej=True, resolution=(4, 8), metadata=metadata)
    convert(restride, "in.tif", "mid.zarr", "--to", "XYZT")
    with tifffile.TiffFile(convert(restride, "mid.zarr", "out.ome.tif", "--to", "z,t,y,x")) as file:
        same(file.asarray(), data.transpose(1, 0, 2, 3))
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert [pixels["PhysicalSize" + axis] for axis in ("X", "Y", "Z", "ZUnit")] == [0.25, 0.125, 3.5, "µm"]
    with tifffile.TiffFile(convert(restride, "out.ome.tif", "back.tif", "--to", "t,z")) as file:
        assert metadata.items() - {("axes", "TZYX")} <= file.imagej_metadata.items()
        assert file.pages[0].resolution == (4, 8)


def test_refusals(restride):
    path = restride.folder / "in.tif"
    tifffile.imwrite(path, values((9, 16), "u1") % 16, bitspersample=4)
    assert "4 bits" in restride.fails("convert", "in.tif", "out.npy")
    for options in ({"imagej": True}, {"compression": "zlib"}, {"ome": True}):
        tifffile.imwrite(path, values((5, 21, 35), "u2"), **options)
        path.write_bytes(path.read_bytes()[:5000])
        assert "in.tif" in restride.fails("convert", "in.tif", "out.npy")
    restride.put(values((2, 5, 7)))
    assert "Y and X last" in restride.fails("convert", "in.npy", "out.ome.tif", "--from", "XYZ")
    assert "multiple of 16" in restride.fails("convert", "in.npy", "out.tif", "--chunks", "1,5,7", status=2)


def test_a_volume_in_one_page_is_refused(restride):
    tifffile.imwrite(restride.folder / "in.tif", values((2, 5, 16, 16)), volumetric=True, tile=(16, 16), **GREY)
    assert "5 slices" in restride.fails("convert", "in.tif", "out.npy")


@pytest.mark.parametrize("metadata", [{}, None])
def test_pages_after_a_stack_with_one_directory(restride, metadata):
    first, second = values((5, 8, 9)), values((6, 8, 9))
    with tifffile.TiffWriter(restride.folder / "in.tif") as file:
        file.write(first, truncate=True)
        file.write(second, metadata=metadata)
    with np.load(convert(restride, "in.tif", "out.npz")) as got:
        same(got["series0"], first)
        same(got["series1"], second)


@pytest.mark.parametrize(
    ("words", "shape", "options"),
    [
        ("white is zero", (8, 9), {"photometric": "miniswhite"}),
        ("CMYK", (8, 9, 4), {"photometric": "separated"}),
        ("alpha", (8, 9, 4), {"photometric": "rgb", "extrasamples": ["unassalpha"]}),
        ("resolution", (8, 9), {"resolution": (300, 300)}),
        ("orientation", (8, 9), {"extratags": [(274, "H", 1, 3)]}),
        ("GeoTIFF pixel scale", (8, 9), {"extratags": [(33550, "d", 3, (1, 1, 0))]}),
        ("GeoTIFF tie points", (8, 9), {"extratags": [(33922, "d", 6, (1,) * 6)]}),
        ("GeoTIFF transformation", (8, 9), {"extratags": [(34264, "d", 16, (1,) * 16)]}),
        ("ModuloAlong", (2, 3, 5, 8, 9), {"ome": True, "metadata": {"axes": "THZYX"}}),
    ],
)
def test_a_meaning_that_is_lost_is_named(restride, words, shape, options):
    tifffile.imwrite(restride.folder / "in.tif", values(shape, "u1"), **options)
    convert(restride, "in.tif", "out.tif")
    assert words in restride.messages


@pytest.mark.parametrize("flags", [[], ["--chunks", "y=16,x=16", "--compress", "gzip"]])
def test_planar_colours_stay_so(restride, flags):
    image = values((2, 3, 21, 35), "u1")
    tifffile.imwrite(restride.folder / "in.tif", image, photometric="rgb", planarconfig="separate")
    with tifffile.TiffFile(convert(restride, "in.tif", "out.tif", *flags)) as file:
        assert (file.pages[0].photometric.name, file.pages[0].axes) == ("RGB", "SYX")
        same(file.asarray(), image)


def test_the_axes_of_a_page_have_names_that_give_way(restride):
    image = values((8, 9, 3), "u1")
    tifffile.imwrite(restride.folder / "in.tif", image)
    for flags in ("--to s,y,x", "--from HWC --to CHW", "--from a,b,c --to c,a,b"):
        same(as_npy(restride, "in.tif", *flags.split()), image.transpose(2, 0, 1))
    same(tifffile.imread(convert(restride, "in.tif", "out.ome.tif")), image)
    as_npy(restride, "in.tif")
    assert "warning" not in restride.messages


@pytest.mark.parametrize("flags", ["--from NHWC --to NCHW", "--rule NHWC->NCHW"])
def test_converting_an_output_again_gives_a_warning(restride, flags):
    np.save(restride.folder / "in.npy", values((2, 4, 5, 3), "u1"))
    assert "warning" not in restride.ok("convert", "in.npy", "once.tif", *flags.split()).stderr
    again = restride.ok("convert", "once.tif", "twice.tif", *flags.split())
    assert "read as NHWC, although its dimensions are 'n', 'c', 'h'" in again.stderr
    assert "warning" not in restride.ok("convert", "once.tif", "back.tif", "--from", "NCHW", "--to", "NHWC").stderr


@pytest.mark.parametrize("options", [{"rowsperstrip": 4}, {"tile": (16, 16), "compression": "zlib"}])
def test_masks_of_one_bit(restride, options):
    tifffile.imwrite(restride.folder / "in.tif", values((5, 21, 35), "?"), **options)
    same(as_npy(restride, "in.tif"), tifffile.imread(restride.folder / "in.tif"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("version", ["2", "3"])
def test_ome_tiff_becomes_ome_zarr(restride, version):
    image = values((2, 5, 8, 9), "u2")
    tifffile.imwrite(restride.folder / "in.ome.tif", image, metadata={"axes": "CZYX", "PhysicalSizeX": 0.5})
    group = zarr.open_group(convert(restride, "in.ome.tif", "out.ome.zarr", "--zarr-format", version))
    (found,) = (group.attrs if version == "2" else group.attrs["ome"])["multiscales"]
    assert found["axes"][::3] == [
        {"name": "c", "type": "channel"},
        {"name": "x", "type": "space", "unit": "micrometer"},
    ]
    scale = [{"type": "scale", "scale": [1, 1, 1, 0.5]}]
    assert found["datasets"] == [{"path": "0", "coordinateTransformations": scale}]
    same(group["0"], image)
    same(tifffile.imread(convert(restride, "out.ome.zarr", "back.ome.tif")), image)
    assert "would lie within it" in restride.fails("convert", "out.ome.zarr", "out.ome.zarr/sub.zarr", status=2)
