"""`stack` and padding against NumPy, on the host and on a GPU."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import restride

NUMBERS = {"scale": 1 / 255, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


def placed(x, axes, device):
    """On that device with its order in memory."""
    t = restride.wrap(x, axes)
    return t if device == "cpu" else t.to(f"{axes}@{t.order}", device=device)


def fetched(t, axes=None):
    return np.asarray(t.to(axes or t.axes, device="cpu"))


def window(x, size, start, flip, fill):
    result = np.full(size, fill, x.dtype)
    indices = [np.arange(extent) + first for extent, first in zip(size, start, strict=True)]
    inside = [(index >= 0) & (index < extent) for index, extent in zip(indices, x.shape, strict=True)]
    result[np.ix_(*inside)] = x[np.ix_(*[index[mask] for index, mask in zip(indices, inside, strict=True)])]
    return np.flip(result, [axis for axis, flipped in enumerate(flip) if flipped])


def normalised(x, real):
    scale, mean, std = (np.asarray(NUMBERS[name], real) for name in ("scale", "mean", "std"))
    return (x.astype(real) * scale - mean) / std


@pytest.mark.parametrize("seed", range(6))
def test_random_windows(device, seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        axes = rng.choice(["HWC", "HWC", "WC", "DHWC", "ABDHWC"])
        count, most = rng.integers(1, 7), {2: 900, 3: 50, 4: 12, 6: 4}[len(axes)]
        source = rng.choice(["u1", "u1", "i2", "f2", "f4", "i8"])
        shapes = [(*rng.integers(1, most, len(axes) - 1), 3) for _ in range(count)]
        samples = [rng.integers(0, 200, shape).astype(source, order=rng.choice(["C", "C", "F"])) for shape in shapes]
        size = np.max(shapes, axis=0) if rng.random() < 0.3 else np.array([*rng.integers(1, most, len(axes) - 1), 3])
        starts = rng.integers(-3, most // 2, (len(axes), count)) * (np.array(list(axes)) != "C")[:, None]
        flips = rng.random((len(axes), count)) < 0.3
        expected = np.stack([window(x, size, starts[:, i], flips[:, i], 7) for i, x in enumerate(samples)])
        values = [{}, {"dtype": "float32"}, {"dtype": "float16", **NUMBERS}, {"dtype": "float64", **NUMBERS}][
            rng.integers(4)
        ]
        if "scale" in values:
            expected = normalised(expected, "f8" if source == "i8" or values["dtype"] == "float64" else "f4")
        format = "".join(rng.permutation([*axes, "N"]) if rng.random() < 0.2 else ["N", *rng.permutation(list(axes))])
        batch = restride.stack(
            [placed(x, axes, device) for x in samples],
            axes,
            format,
            size=dict(zip(axes, size, strict=True)),
            start=dict(zip(axes, starts, strict=True)),
            flip=dict(zip(axes, flips, strict=True)),
            fill=7,
            **values,
        )
        assert batch.is_dense(format) and batch.device.startswith(device)
        assert_array_equal(fetched(batch, "N" + axes), expected.astype(values.get("dtype", source)), strict=True)


def test_the_defaults_pad_to_the_largest_sample(device):
    samples = [np.full((2, 5), 1, "i4"), np.full((4, 3), 2, "i4"), np.zeros((0, 1), "i4")]
    batch = restride.stack([placed(x, "HW", device) for x in samples], "HW", "NCHW", fill=-1)
    assert_array_equal(fetched(batch)[:, 0], [window(x, (4, 5), (0, 0), (), -1) for x in samples])


def test_rows_of_a_memory_map_and_of_many_samples(device, tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (40, 9, 11, 3), "u1")
    np.save(tmp_path / "x.npy", x)
    dataset, rows = np.load(tmp_path / "x.npy", mmap_mode="r"), np.random.default_rng(1).integers(-40, 40, 700)
    expected = normalised(x[rows][:, :, ::-1], "f4").transpose(0, 3, 1, 2)
    options = {"index": rows, "flip": {"W": True}, "dtype": "float32", "device": device, **NUMBERS}
    for given, axes in [(dataset, "NHWC"), (dataset, "HWC"), (list(x), "HWC"), (placed(x, "NHWC", device), "NHWC")]:
        assert_array_equal(fetched(restride.stack(given, axes, "NCHW", **options)), expected)
    assert restride.stack(dataset, "NHWC", "NCHW", index=[]).shape == (0, 3, 9, 11)


def test_large_samples_blocks_records_and_the_other_byte_order(device):
    rng = np.random.default_rng(2)
    clips = [rng.integers(0, 256, (700 + i, 1100 - i, 3), "u1") for i in range(2)]
    expected = normalised(np.stack([window(x, (701, 1100, 3), (-1, 2, 0), (), 0) for x in clips]), "f4")
    batch = restride.stack(
        [placed(x, "HWC", device) for x in clips], "HWC", "NCHW", start={"H": -1, "W": 2}, dtype="float32", **NUMBERS
    )
    assert_array_equal(fetched(batch, "NHWC"), expected)
    small = [x[:5, :7] for x in clips]
    assert_array_equal(fetched(restride.stack(small, "HWC", "NCHW[C4]", device=device), "NHWC"), small)
    swapped = [x.astype(">i2") for x in small]
    assert_array_equal(fetched(restride.stack(swapped, "HWC", "NCHW", device=device), "NHWC"), small)
    records = [placed(np.ascontiguousarray(x).view("V3")[..., 0], "HW", device) for x in small]
    assert fetched(restride.stack(records, "HW", "NHW")).tobytes() == np.stack(small).tobytes()


def test_out_may_have_gaps(device):
    x = np.random.default_rng(3).random((4, 5, 6, 3))
    out = placed(np.full((4, 3, 5, 12), np.nan), "NCHW", device)
    restride.stack(placed(x, "NHWC", device), "NHWC", "NCHW", out=out.slice("W", None, None, 2))
    assert_array_equal(fetched(out, "NHWC")[:, :, ::2], x)
    assert np.isnan(fetched(out)[..., 1::2]).all()


@pytest.mark.parametrize(
    ("third", "options", "error", "words"),
    [
        (np.ones((4, 5, 3), "f4"), {}, ValueError, "sample 2 .*float32.*same type"),
        (np.ones((4, 5, 4), "u1"), {}, ValueError, "sample 2 .*channels"),
        (np.ones((4, 5), "u1"), {}, ValueError, "sample 2"),
        ("text", {}, TypeError, "sample 2"),
        (None, {"start": {"H": [0, 1]}}, ValueError, "2 values .* 3 samples, so sample 2"),
        (None, {"flip": {"Q": True}}, ValueError, "axis Q"),
        (None, {"index": [0, 3, 1]}, IndexError, "sample 1 is 3"),
        (None, {"start": {"H": 0.5}}, TypeError, "integers"),
        (None, {"fill": 300}, ValueError, "300"),
        (None, {"size": {"H": 9}}, ValueError, "out is"),
    ],
)
def test_a_refusal_names_the_sample_and_writes_nothing(third, options, error, words):
    image, out = np.ones((4, 5, 3), "u1"), np.zeros((3, 3, 4, 5), "u1")
    with pytest.raises(error, match=words):
        restride.stack([image, image, image if third is None else third], "HWC", "NCHW", out=out, **options)
    assert not out.any()
    with pytest.raises(ValueError, match="no samples"):
        restride.stack([], "HWC", "NCHW")


def test_torch_tensors_are_held_until_they_are_read(torch, device):
    images = [torch.randint(0, 256, (20 + i, 30 - i, 3), dtype=torch.uint8, device=device) for i in range(9)]
    expected = torch.stack([x[i : i + 12, 3:20] for i, x in enumerate(images)]).permute(0, 3, 1, 2)
    batch = restride.stack(
        (x.clone() for x in images), "HWC", "NCHW", size={"H": 12, "W": 17}, start={"H": torch.arange(9), "W": 3}
    )
    assert torch.equal(torch.from_dlpack(batch), expected)


@pytest.mark.parametrize("workers", [0, 2])
def test_torch_data_loader(torch, device, workers):
    images = np.random.default_rng(4).integers(0, 256, (12, 9, 11, 3), "u1")
    options = {"dtype": torch.float32, "flip": {"W": True}, **NUMBERS}
    collate = functools.partial(restride.torch.collate, **options)
    loader = torch.utils.data.DataLoader(
        list(zip(images, range(12), strict=True)),
        5,
        collate_fn=collate,
        num_workers=workers,
        pin_memory=device == "cuda",
    )
    for x, labels in loader:
        assert_array_equal(x, normalised(images[labels.numpy(), :, ::-1], "f4").transpose(0, 3, 1, 2))
        assert x.is_pinned() if device == "cuda" else x.is_shared() == (workers > 0)
    named = restride.torch.collate(
        [{"image": x, "name": "a"} for x in images], start=lambda given: {"H": [1] * len(given)}
    )
    assert named["name"] == ["a"] * 12 and named["image"][:, :, 8].sum() == 0 < named["image"][:, :, 7].sum()


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_padding_before_and_after_with_a_fill(device, dtype):
    rng = np.random.default_rng(5)
    for _ in range(30):
        x = rng.integers(0, 100, (2, rng.integers(1, 30), rng.integers(1, 40), rng.integers(1, 5))).astype("u1")
        counts = rng.integers(0, 4, (4, 2)) * (rng.random((4, 2)) < 0.4)
        pad, fill = (
            {axis: tuple(pair) for axis, pair in zip("NHWC", counts.tolist(), strict=True)},
            rng.choice([0, 201]),
        )
        source = placed(x, "NHWC", rng.choice(["cpu", device]))
        y = source.to("".join(rng.permutation(list("NHWC"))), dtype=np.dtype(dtype), pad=pad, fill=fill, device=device)
        assert_array_equal(fetched(y, "NHWC"), np.pad(x, counts, constant_values=fill).astype(dtype), strict=True)


def test_padding_that_cannot_be():
    x = restride.wrap(np.zeros((2, 3), "u1"), "HC")
    for options, words in [
        ({"pad": {"H": (-1, 2)}}, "negative"),
        ({"pad": {"C": 4}, "fill": 0.5}, "no value of uint8"),
    ]:
        with pytest.raises(ValueError, match=words):
            x.to("HC", **options)
    with pytest.raises(TypeError, match="blocked"):
        x.to("HC[C4]", fill=1)


@pytest.mark.gpu
@pytest.mark.parametrize(("source", "target"), [("u1", "u1"), ("u1", "f4"), ("f8", "f4"), (">f4", "f2")])
def test_large_transfers_pass_through_the_ring(source, target):
    x = np.random.default_rng(6).integers(0, 256, (3, 1201, 1403)).astype(source).transpose(1, 2, 0)[::-1, 2:]
    values = {} if source == target else NUMBERS
    expected = (normalised(x, "f8" if source == "f8" else "f4") if values else x).astype(target)
    y = restride.wrap(x, "HWC").to("WCH", device="cuda", dtype=np.dtype(target), **values)
    out = np.zeros((1201, 3, 1409), "f8")
    y.copy_to(restride.wrap(out[:, :, 8:], "HCW"), dtype="float64")
    assert_array_equal(out[:, :, 8:].transpose(0, 2, 1), expected)
    assert_array_equal(fetched(y, "HWC"), expected)
    assert not out[:, :, :8].any()


def test_explain_names_the_kernels_and_the_type_that_crosses():
    pixels = restride.wrap(np.zeros((2, 32, 48, 3), "u1"), "NHWC")
    assert restride.explain(pixels, "NCHW", dtype="float16", device="cuda").kernel == "upload as uint8; gpu pixels"
    wide = restride.wrap(np.zeros((64, 96)), "HW")
    assert (
        restride.explain(wide, "WH", dtype="float32", device="cuda").kernel
        == "cpu cast rows; upload as float32; gpu tiled"
    )
    assert restride.explain(wide[:, :48], "HW").kernel == "cpu rows"
    assert restride.explain(pixels, "NCHW").kernel in {"cpu split", "cpu elements"}


def test_torch_example_makes_the_batch_of_the_default_collate(torch, run_example):
    example = run_example("data_loader.py")
    batch, labels = example["collate"](example["samples"][:3], start={"H": 5, "W": 7}, flip={"W": True})
    crops = torch.stack([image[5:229, 7:231].permute(2, 0, 1).flip(2) for image in example["images"][:3]])
    torch.testing.assert_close(batch, (crops / 255 - example["Augmented"].mean) / example["Augmented"].std)
    assert labels.tolist() == [0, 1, 2]
