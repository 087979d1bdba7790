"""--dtype, --scale, --mean, --std, --inverse, --pad and blocked formats, against NumPy."""

import random

import h5py
import numpy as np
import pytest
from format_support import assert_same, convert, load, metadata, npz_file, refusal

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
NUMBERS = ["--scale", "1/255", "--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"]


def pixels(*shape):
    return np.random.default_rng(3).integers(0, 256, shape, dtype="u1")


IMAGES, LABELS = pixels(2, 5, 7, 3), np.array([300, 70001])
NORMALISED = (IMAGES * np.float32(1 / 255) - MEAN) / STD
DATASET = npz_file({"images": IMAGES, "labels": LABELS})


def padded(array, axis, extent, value=0):
    widths = [(0, extent - size if index == axis else 0) for index, size in enumerate(array.shape)]
    return np.pad(array, widths, constant_values=value)


def in_blocks(array, axis, size, filler=0):
    blocks = -(-array.shape[axis] // size)
    shape = (*array.shape[:axis], blocks, size, *array.shape[axis + 1 :])
    return np.moveaxis(padded(array, axis, blocks * size, filler).reshape(shape), axis + 1, -1)


def store(path, array, chunks):
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("data", data=array, chunks=chunks)
    elif path.suffix == ".npz":
        np.savez(path, data=array)
    else:
        np.save(path, array)


def fetch(path):
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return file["data"][...]
    return np.load(path) if path.suffix == ".npy" else load(path)["data"]


def check_random_case(restride, seed, *more):
    draw = random.Random(seed)
    old, new = ("".join(draw.sample("NHWC", 4)) for _ in range(2))
    extents = dict(zip("NHWC", [draw.randint(5, 9), 61, 43, draw.choice([3, 10, 17])], strict=True))
    array = pixels(*(extents[axis] for axis in old)).astype(draw.choice(["u1", ">i2", "f4", "f8"]))
    stored, source, axis = array, old, draw.choice("CCCNW")
    if (kind := draw.random()) < 0.6:
        size = draw.choice([2, 4, 16])
        stored = (
            in_blocks(array, old.index(axis), size, 9)
            if kind < 0.45
            else padded(array, old.index(axis), extents[axis] + 6, 9)
        )
        source += (f"[{axis}{size}]" if kind < 0.45 else "") + f":{axis}={extents[axis]}"
    stored = np.asarray(stored, array.dtype, order=draw.choice("CCF"))
    flags, expected = [], array.transpose([old.index(letter) for letter in new])
    if draw.random() < 0.7:
        dtype = draw.choice(["float16", "float32", "int16"])
        flags += ["--dtype", dtype]
        if draw.random() < 0.7:
            mean = np.arange(extents["C"])
            flags += ["--scale", "3", "--mean", ",".join(map(str, mean)), "--std", "4"]
            expected = (expected * 3.0 - mean.reshape([-1 if letter == "C" else 1 for letter in new])) / 4
        expected = (np.rint(expected) if dtype == "int16" else expected).astype(dtype)
    for axis in draw.sample("NHC", draw.choice([0, 0, 1, 2])):
        flags += ["--pad", f"{axis}={extents[axis] + 5}"]
        expected = padded(expected, new.index(axis), extents[axis] + 5)
    target = new
    if draw.random() < 0.5:
        axis, size = draw.choice("CCCH"), draw.choice([2, 4, 8])
        target, expected = f"{new}{size}{axis.lower()}", in_blocks(expected, new.index(axis), size)
    input = restride.folder / f"in.{draw.choice(['npy', 'npz', 'h5'])}"
    output = restride.folder / f"out.{draw.choice(['npy', 'npz', 'h5', 'safetensors'])}"
    store(input, stored, tuple(min(size, 11) for size in stored.shape))
    restride.ok("convert", input, output, "--from", source, "--to", target, *flags, "--verify", "--memory=1M", *more)
    actual = fetch(output)
    assert actual.dtype.name == expected.dtype.name
    assert actual.shape == expected.shape
    assert np.array_equal(actual, expected), (source, target, flags)


@pytest.mark.parametrize("seed", range(60))
def test_any_transform_streams_between_any_formats(restride, seed):
    check_random_case(restride, seed)


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(60, 66))
def test_transforms_on_a_gpu(restride, gpu, seed):
    check_random_case(restride, seed, "--device", "cuda")


def test_a_blocked_file_remembers_its_channels_and_comes_back(restride):
    flags = ["--from", "NHWC", "--to", "NCHW4c", "--dtype", "float16", *NUMBERS]
    blocked = convert(restride, DATASET, "a.safetensors", *flags)
    assert "NCHW[C4]:C=3 (2, 1, 5, 7, 4): uint8 -> float16, normalised, 210 B -> 560 B" in restride.messages
    assert_same(
        load(blocked), {"images": in_blocks(NORMALISED.transpose(0, 3, 1, 2).astype("f2"), 1, 4), "labels": LABELS}
    )
    assert metadata(blocked) == {"format": "pt", "restride_layout:images": "2:NCHW[C4]:C=3"}
    restride.ok("convert", blocked, "b.h5", "--dtype", "uint8", "--inverse", *NUMBERS, "--verify")
    assert "NCHW[C4]:C=3" in restride.ok("inspect", "b.h5").stdout
    restride.ok("convert", "b.h5", "c.npz", "--to", "NHWC")
    assert_same(load(restride.folder / "c.npz"), {"images": IMAGES, "labels": LABELS})
    assert "--from 'NCHW[C4]:C=3'" in restride.ok("convert", "b.h5", "d.npz").stderr
    for flags in (["--from", "NCHW4c:C=4"], ["--from", "NCHWV"], ["--from", "NHWC4c"], ["--rule", "NCHWV->VNCHW"]):
        assert "NCHW[C4]:C=3" in restride.fails("convert", "b.h5", "e.h5", *flags)
    assert "stored in blocks" in restride.fails("preview", "b.h5", "e.png", "--select", "images")


def test_an_axis_that_comes_or_goes_may_be_padded(restride):
    digits = pixels(4, 5, 6)
    blocked = convert(restride, npz_file({"x": digits}), "a.safetensors", "--from=NHW", "--to=NCHW4c", "--verify")
    assert_same(load(blocked), {"x": in_blocks(digits[:, None], 1, 4)})
    restride.ok("convert", blocked, "b.npz", "--to", "NWH", "--verify")
    assert_same(load(restride.folder / "b.npz"), {"x": digits.transpose(0, 2, 1)})


def test_lists_follow_the_normalised_side_of_a_flip(restride):
    flags = ["--rule", "NHWC->N-CHW", *NUMBERS, "--verify"]
    bgr = npz_file({"images": IMAGES[..., ::-1], "labels": LABELS})
    wide = load(convert(restride, bgr, "a.npz", *flags, "--dtype", "float32", "--pad", "C=4"))
    assert_same(wide, {"images": padded(NORMALISED.transpose(0, 3, 1, 2), 1, 4), "labels": LABELS})
    planes = convert(restride, bgr, "b.safetensors", *flags, "--dtype", "float32")
    restride.ok("convert", planes, "c.npz", "--rule", "N-CHW->NHWC", *NUMBERS, "--inverse", "--dtype", "uint8")
    assert_same(load(restride.folder / "c.npz"), {"images": IMAGES[..., ::-1], "labels": LABELS})


@pytest.mark.parametrize(
    ("select", "cast"),
    [([], ["weight", "bias", "gain"]), (["*"], ["weight", "bias", "gain"]), (["w*", "steps"], ["weight", "steps"])],
)
def test_dtype_alone_casts_the_floats_of_a_checkpoint(restride, select, cast):
    arrays = {"weight": NORMALISED, "bias": MEAN, "gain": np.array(0.1), "steps": np.array([7]), "mask": MEAN > 0.45}
    flags = ["--dtype", "float16", "--verify", *(f"--select={glob}" for glob in select)]
    output = convert(restride, npz_file(arrays), "a.safetensors", *flags)
    assert_same(load(output), arrays | {name: arrays[name].astype("f2") for name in cast})


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--dtype float32", 2, "say which arrays"),
        ("--from NHWC --scale 2", 2, "need a --dtype"),
        ("--select images --dtype f32 --mean 1,2,3", 2, "needs the names of the axes"),
        ("--from NHWC --dtype f32 --mean 1,2", 1, "C has extent 3"),
        ("--from NHWC --dtype f32 --std 0", 2, "not 0"),
        ("--from NHWC --dtype f32 --mean 1,,2", 2, "not a finite number"),
        ("--from NHWC --dtype f32 --scale 1,2", 2, "one number"),
        ("--from NHWC --dtype f32 --inverse", 2, "--inverse needs"),
        ("--from NHWC --dtype complex64", 1, "cannot cast"),
        ("--from NHWC --pad 8", 2, "as in C=8"),
        ("--from NHWC --pad C=2", 2, "already has extent 3"),
        ("--from NHWC:C=4", 1, "cannot be 4"),
        ("--from NHWC:C=x", 2, "true extent"),
        ("--from CHW4c", 1, "4 lanes"),
        ("--from CHW3c --to CHW4c", 1, "plain format in between"),
    ],
)
def test_refusals_come_in_a_dry_run_too(restride, flags, status, words):
    for more in ([], ["--dry-run"]):
        assert words in refusal(restride, DATASET, "a.npz", *flags.split(), *more, status=status)


@pytest.mark.parametrize(("dtype", "count"), [("uint8", 6), ("int32", 3), ("float16", 2), ("bfloat16", 0)])
def test_saturation_is_counted(restride, dtype, count):
    values = np.float32([-0.5, 255.4, -0.6, 255.5, 65520, -1e30, np.inf, np.nan])
    convert(restride, npz_file({"x": values}), "a.safetensors", "--dtype", dtype, "--verify")
    assert (f"{dtype} cannot hold {count} of the values of 'x'" in restride.messages) == (count > 0)
    assert ("warning" in restride.messages) == (count > 0)


def test_saturation_never_replaces_the_input(restride):
    restride.put(LABELS)
    assert "cannot hold 2" in restride.fails("convert", "in.npy", "in.npy", "--force", "--dtype", "uint8")
    assert np.array_equal(np.load(restride.input), LABELS)


def test_hdf5_fill_values_chunks_and_filters_follow(restride):
    with h5py.File(restride.folder / "a.h5", "w") as file:
        options = {"shape": (4, 5, 7, 3), "chunks": (1, 5, 7, 3), "fillvalue": 6}
        file.create_dataset("sparse", dtype=">i2", compression="gzip", shuffle=True, **options)[:2] = IMAGES
        file.create_dataset("packed", dtype="i4", scaleoffset=0, **options)[:2] = IMAGES
        file.create_dataset("unwritten", dtype="f4", **options).attrs["_FillValue"] = 6.0
    flags = ["--from", "NHWC", "--to", "NCHW", "--dtype", "float32", "--scale", "0.25", "--pad", "C=4", "--verify"]
    messages = restride.ok("convert", "a.h5", "b.h5", *flags).stderr
    assert "scale-offset" in messages and "describe its old values: '_FillValue'" in messages
    with h5py.File(restride.folder / "a.h5") as old, h5py.File(restride.folder / "b.h5") as new:
        for name, dataset in new.items():
            assert (dataset.dtype, dataset.fillvalue, dataset.chunks, dataset.scaleoffset) == (
                "f4",
                1.5,
                (1, 4, 5, 7),
                None,
            )
            assert np.array_equal(dataset[...], padded(old[name][...].transpose(0, 3, 1, 2) / 4, 1, 4))
        assert new["sparse"].compression == "gzip"


def test_explain_takes_the_same_flags(restride):
    flags = ["--shape", "2,5,7,3", "--input-dtype", "uint8", "--from", "NHWC", "--to", "NCHW4c", "--pad", "H=8,W=8"]
    text = restride.ok("explain", *flags, "--dtype", "float16", *NUMBERS).stdout
    assert "NCHW[C4] (2, 3, 8, 8)" in text and "(x * scale - mean) / std" in text


def test_a_mask_casts_to_float_and_back(restride):
    mask = np.random.default_rng(0).random((2, 3, 5)) > 0.5
    restride.convert(mask, "--from", "HWC", "--to", "CHW", "--dtype", "float32", "--verify")
    planes = np.load(restride.output)
    assert planes.dtype == "f4" and np.array_equal(planes, mask.transpose(2, 0, 1))
    restride.convert(planes * -1e30, "--from", "CHW", "--to", "HWC", "--dtype", "bool", "--verify")
    assert np.load(restride.output).tobytes() == mask.tobytes() and "warning" not in restride.messages
