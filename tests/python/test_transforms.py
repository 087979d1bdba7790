"""Casting, normalising, padding and blocked formats, against NumPy and ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import restride

INTEGERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
FLOATS = ["float16", ml_dtypes.bfloat16, "float32", "float64"]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def pixels(*shape):
    return np.random.default_rng(1).integers(0, 256, shape, dtype="uint8")


def cast(array, dtype):
    if np.dtype(dtype).kind not in "iu":
        return array.astype(dtype)
    limits = np.iinfo(dtype)
    whole = [min(max(round(value), limits.min), limits.max) for value in array.astype("float64").ravel().tolist()]
    return np.array(whole, dtype).reshape(array.shape)


def in_blocks(array, axis, size):
    widths = [(0, -extent % size if index == axis else 0) for index, extent in enumerate(array.shape)]
    padded = np.pad(array, widths)
    split = padded.reshape(*array.shape[:axis], padded.shape[axis] // size, size, *array.shape[axis + 1 :])
    return np.ascontiguousarray(np.moveaxis(split, axis + 1, -1))


def assert_same(tensor, expected):
    actual = np.asarray(tensor)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@quick
@given(st.data())
def test_any_transform_matches_numpy(data):
    shape = data.draw(st.lists(st.integers(1, 9), min_size=4, max_size=4, unique=True))
    source, dtype = (np.dtype(data.draw(st.sampled_from(INTEGERS + FLOATS))) for _ in range(2))
    array = cast((pixels(*shape).astype("float64") - 100) * 1.25, source)
    tensor = restride.wrap(array, "NHWC")
    if data.draw(st.booleans()):
        array, tensor = array[..., ::-1], tensor.flip("C")
    keywords = {"dtype": dtype}
    if data.draw(st.booleans()):
        work = "float32" if all(t.itemsize <= 2 or t == "float32" for t in (source, dtype)) else "float64"
        # Powers of two keep float64 results exact in float32, through which ml_dtypes rounds them.
        mean, std = np.arange(shape[3]) / 4, 2.0 ** (np.arange(shape[3]) % 3)
        keywords |= {"scale": 0.5, "mean": mean, "std": list(std), "inverse": data.draw(st.booleans())}
        x, mean, std = (values.astype(work) for values in (array, mean, std))
        array = (x * std + mean) / 0.5 if keywords["inverse"] else (x * 0.5 - mean) / std
    extra = [data.draw(st.sampled_from([0, 0, 1, 5])) for _ in shape]
    keywords["pad"] = {axis: extent + more for axis, extent, more in zip("NHWC", shape, extra, strict=True) if more}
    axes = "".join(data.draw(st.permutations("NHWC")))
    expected = np.pad(cast(array, dtype), [(0, more) for more in extra]).transpose(["NHWC".index(a) for a in axes])
    target = axes
    if block := data.draw(st.none() | st.tuples(st.sampled_from(axes), st.sampled_from([2, 4, 16]))):
        target, expected = f"{axes}[{block[0]}{block[1]}]", in_blocks(expected, axes.index(block[0]), block[1])

    result = tensor.to(target, **keywords)
    assert_same(result, expected)
    destination = restride.empty(target, result.shape, dtype)
    np.asarray(destination)[...] = 77
    tensor.copy_to(destination, **keywords)
    assert_same(destination, expected)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_images_are_normalised_and_come_back(dtype, device):
    images = pixels(2, 7, 5, 3)
    numbers = {"scale": 1 / 255, "mean": MEAN, "std": STD}
    planes = restride.wrap(images, "NHWC").to("NCHW", dtype=dtype, device=device, **numbers)
    expected = (images.astype("float32") * np.float32(1 / 255) - np.float32(MEAN)) / np.float32(STD)
    assert_same(planes.to("NHWC", device="cpu"), expected.astype(dtype))
    back = np.zeros_like(images)
    planes.to("NCHW4c").copy_to(restride.wrap(back, "NHWC"), inverse=True, **numbers)
    assert_same(back, images)


@pytest.mark.parametrize("half", ["float16", ml_dtypes.bfloat16])
def test_every_16_bit_pattern_widens(half):
    array = np.arange(65536, dtype="uint16").view(half)
    np.testing.assert_array_equal(restride.wrap(array, "X").to("X", dtype=np.float32), array.astype("float32"))


def test_integers_round_to_even_and_saturate():
    array = np.array([0.5, 1.5, 2.5, -3, 300, np.nan, np.inf], "float32")
    assert np.asarray(restride.wrap(array, "X").to("X", dtype="uint8")).tolist() == [0, 2, 2, 0, 255, 0, 255]


@pytest.mark.parametrize(
    "mean",
    [(1, 2, 3), range(1, 4), np.arange(1, 4), np.arange(1.0, 4).reshape(1, 3, 1, 1), list(np.float32([1, 2, 3]))],
)
def test_mean_is_any_sequence_or_array(mean):
    images = pixels(4, 3)
    assert_same(
        restride.wrap(images, "NC").to("NC", dtype="f64", mean=mean, std=np.float32(2)), (images - [1, 2, 3]) / 2
    )


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"mean": MEAN}, ValueError, "need a dtype"),
        ({"dtype": "f32", "mean": [1, 2]}, ValueError, "C has extent 3"),
        ({"dtype": "f32", "mean": []}, ValueError, "mean is empty"),
        ({"dtype": "f32", "mean": np.ones((3, 3))}, ValueError, "more than one axis"),
        ({"dtype": "f32", "mean": "1,2,3"}, TypeError, "mean is '1,2,3'"),
        ({"dtype": "f32", "std": [1, None, 2]}, TypeError, "a value of std is None"),
        ({"dtype": "f32", "std": 0}, ValueError, "not 0"),
        ({"dtype": "f32", "scale": MEAN}, TypeError, "scale is"),
        ({"dtype": "f32", "copy": False}, ValueError, "uint8, not float32"),
        ({"dtype": "complex64"}, TypeError, "cannot cast"),
        ({"pad": 8}, TypeError, "a dict from axes"),
        ({"pad": {"C": 8.5}}, TypeError, "a dict from axes"),
        ({"pad": {"C": 2}}, ValueError, "pad"),
    ],
)
def test_bad_transforms_are_refused(keywords, error, message):
    with pytest.raises(error, match=message):
        restride.wrap(pixels(4, 3), "NC").to("CN", **keywords)


def test_explain_takes_the_same_keywords():
    tensor, floats = restride.wrap(pixels(4, 3), "NC"), restride.empty("CN", [3, 4], "float32")
    assert not restride.explain(tensor, "NC", dtype="uint8", pad={"C": 3}).copies
    assert restride.explain(tensor, "NC", pad={"C": 4}).reason == "C is padded from 3 to 4"
    assert "casts uint8 to float32" in repr(restride.explain(tensor, floats, dtype="float32"))
    with pytest.raises(ValueError, match="ask for the cast"):
        tensor.copy_to(floats)


def test_a_blocked_tensor_keeps_its_shape_and_exports_its_storage():
    planes = pixels(2, 17, 9, 5)
    tensor = restride.wrap(planes, "NCHW").to("nChw4c")
    assert (tensor.shape, tensor.block, tensor.order) == (planes.shape, ("C", 4), "NCHW[C4]")
    assert (tensor.size, tensor.nbytes, tensor.storage().block) == (planes.size, 2 * 20 * 9 * 5, None)
    assert repr(tensor) == "<restride.Tensor NCHW[C4] (2, 17, 9, 5) uint8 on cpu>"
    for exported in (tensor.storage(), memoryview(tensor), np.from_dlpack(tensor), tensor.__array__()):
        assert_same(exported, in_blocks(planes, 1, 4))
    with pytest.raises(TypeError, match="storage"):
        _ = tensor.strides


def test_foreign_blocks_are_wrapped_with_their_true_extent():
    planes = pixels(2, 17, 9, 5)
    memory = in_blocks(planes, 1, 4)
    memory[:, -1, :, :, 1:] = 99
    tensor = restride.wrap(memory, "NCHW[C4]", extent=17)
    assert tensor.data_ptr() == memory.ctypes.data
    assert_same(tensor.to("NCHW"), planes)
    assert_same(tensor.to("NCHW[C32]"), in_blocks(planes, 1, 32))
    assert restride.wrap(memory, "NCHW4c").shape == (2, 20, 9, 5)
    assert_same(restride.wrap(memory[:, :, ::2], "NCHWV").as_blocked("C", 17).to("NCHW"), planes[:, :, ::2])
    for array, format, extent, message in [
        (planes, "NCHW4c", None, "has 5 axes"),
        (memory, "NCHW8c", None, "8 lanes"),
        (memory, "NCHW4c", 16, "from 17 to 20"),
        (memory, "NCHW4c", -1, "negative"),
        (memory[:, :, ::2], "NCHW4c", 17, "as_blocked"),
        (planes, "NCHW", 17, "for a blocked format"),
    ]:
        with pytest.raises(ValueError, match=message):
            restride.wrap(array, format, extent=extent)


@pytest.mark.parametrize("keyword", ["max_version", "dl_device"])
@pytest.mark.parametrize("value", [1, "10", (1,), ("1", 0), (1.0, 0), (2, None)])
def test_dlpack_wants_pairs_of_integers(keyword, value):
    with pytest.raises(TypeError, match=f"{keyword} is .*not a pair of integers"):
        restride.wrap(pixels(3), "X").__dlpack__(**{keyword: value})


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint64", "int64", "float16", "float32", "float64"])
def test_bool_casts_as_in_numpy(dtype):
    numbers = np.random.default_rng(0).choice([0, 0, 1, 2, 127], (5, 67, 3)).astype(dtype)
    if numbers.dtype.kind == "f":
        numbers[0, :4, 0] = np.nan, -0.0, np.finfo(dtype).smallest_subnormal, -np.inf
    mask = np.asarray(restride.wrap(numbers, "HWC").to("CHW", dtype=bool))
    assert mask.dtype == bool and np.array_equal(mask.view("uint8"), (numbers != 0).transpose(2, 0, 1))
    odd = mask.view("uint8") * np.uint8(77)  # Any byte but 0 is true.
    back = np.asarray(restride.wrap(odd.view(bool), "CHW").to("HWC", dtype=dtype, scale=3))
    assert back.dtype == dtype and np.array_equal(back, (numbers != 0) * 3)
