import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import restride

TYPES = [
    "bool",
    "int8",
    "uint16",
    "int32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
versioned = pytest.mark.skipif(not restride._core.VERSIONED_DLPACK, reason="built with a legacy DLPack header")
quick = settings(max_examples=200, deadline=None, derandomize=True, database=None)


def random_array(shape, dtype="float32"):
    return np.random.default_rng(1).integers(0, 100, shape).astype(dtype)


def strided(data, shape, dtype):
    """A base array, and a function that takes a permuted, stepped, flipped and offset view of that shape from it."""
    order = data.draw(st.permutations(range(len(shape))))
    steps = [data.draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in shape]
    base = random_array([shape[axis] * abs(steps[axis]) + 1 for axis in order], dtype)

    def window(array):
        array = array.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
        return array[(*(slice(extent) for extent in shape), ...)]

    return base, window


shapes = st.lists(st.sampled_from([0, 1, 1, 2, 3, 4, 5, 7, 9]), max_size=5)
types = st.sampled_from([*TYPES, ml_dtypes.bfloat16, "S3"])


@quick
@given(st.data(), shapes, types)
def test_to_equals_numpy(data, shape, dtype):
    base, window = strided(data, shape, dtype)
    source, axes = window(base), "ABCDE"[: len(shape)]
    order = data.draw(st.permutations(range(len(shape))))
    expected = source.transpose(order)

    result = np.asarray(restride.wrap(source, axes).to("".join(axes[axis] for axis in order)))

    assert result.shape == expected.shape and result.flags.c_contiguous
    assert result.tobytes() == expected.tobytes()
    if source.size > 0:
        assert (result.ctypes.data == source.ctypes.data) == expected.flags.c_contiguous


@quick
@given(st.data(), shapes, types)
def test_copy_to_writes_its_destination_and_nothing_else(data, shape, dtype):
    base, window = strided(data, shape, dtype)
    source, axes = window(base), "ABCDE"[: len(shape)]
    if shape and data.draw(st.booleans()):
        source = np.broadcast_to(source[:1], shape)
    order = data.draw(st.permutations(range(len(shape))))
    output, window = strided(data, [shape[axis] for axis in order], dtype)
    output[...] = 111
    expected = output.copy()
    window(expected)[...] = source.transpose(order)

    restride.wrap(source, axes).copy_to(restride.wrap(window(output), "".join(axes[axis] for axis in order)))

    assert output.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("take", [np.asarray, np.from_dlpack])
def test_round_trip_keeps_pointer_type_and_values(dtype, take):
    source = random_array((2, 3, 5), dtype)[:, 1:, ::-2]
    tensor = restride.wrap(source, "NHW")
    back = take(tensor.view("WNH"))
    assert tensor.dtype == dtype and back.dtype == dtype
    assert back.ctypes.data == tensor.data_ptr() == source.ctypes.data
    np.testing.assert_array_equal(back, source.transpose(2, 0, 1))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_types_of_ml_dtypes_keep_their_names(name):
    source = random_array((3, 4), getattr(ml_dtypes, name))
    tensor = restride.wrap(source, "HW")
    assert tensor.dtype == name
    assert np.asarray(tensor).dtype == source.dtype and np.shares_memory(np.asarray(tensor), source)
    np.testing.assert_array_equal(np.array(tensor.to("WH"), dtype="float32"), source.T.astype("float32"))


def test_bfloat16_in_the_other_byte_order():
    source = np.arange(12).reshape(3, 4).astype(ml_dtypes.bfloat16)
    swapped = source.view("u2").byteswap().view(source.dtype.newbyteorder())
    assert np.asarray(restride.wrap(swapped, "HW").to("WH")).tobytes() == source.T.tobytes()


def test_other_types_of_ml_dtypes_are_opaque():
    source = random_array((3, 4), ml_dtypes.float8_e4m3)
    result = restride.wrap(source, "HW").to("WH")
    assert result.dtype == "opaque1" and np.asarray(result).tobytes() == source.T.tobytes()


@pytest.mark.skipif(not hasattr(ml_dtypes, "complex32"), reason="this ml_dtypes has no complex32")
def test_complex32_is_not_passed_off_as_a_type_of_numpy():
    source = random_array((3, 4), ml_dtypes.complex32)
    tensor = restride.wrap(source, "HW")
    back = np.asarray(tensor.to("WH"))
    assert tensor.dtype == "complex32" and back.dtype == source.dtype and back.tobytes() == source.T.tobytes()
    with pytest.raises(BufferError, match="no such element type"):
        memoryview(tensor)


def test_numpy_scalars_keep_their_values_and_are_read_only():
    tensors = [restride.wrap(np.float64(value), "") for value in range(4)]
    assert [np.asarray(tensor).item() for tensor in tensors] == [0, 1, 2, 3]
    assert not tensors[0].writable


def test_free_operations_equal_numpy():
    source = random_array((2, 6, 5))
    tensor = restride.wrap(source, "nhw")
    for result, expected in [
        (tensor.slice("H", 1, -1, 2), source[:, 1:-1:2]),
        (tensor.slice("W", step=-2), source[:, :, ::-2]),
        (tensor.flip("H"), source[:, ::-1]),
        (tensor.split("H", "AB", (-1, 3)), source.reshape(2, 2, 3, 5)),
        (tensor.merge("HW", "L"), source.reshape(2, 30)),
        (tensor.broadcast("B", 3), np.broadcast_to(source, (3, 2, 6, 5))),
        (tensor.add_axis("C", -1), source[..., None]),
        (tensor.slice("N", 1).drop_axis("N"), source[1]),
        (tensor.rename("XYZ").view("ZYX"), source.T),
    ]:
        assert result.shape == expected.shape and result.data_ptr() == expected.ctypes.data
        assert restride.shares_memory(result, tensor)
        np.testing.assert_array_equal(np.asarray(result), expected)


def test_a_tensor_describes_itself():
    tensor = restride.wrap(random_array((2, 4, 5, 3)), "NHWC").view("NCHW")
    assert repr(tensor) == "<restride.Tensor NCHW@NHWC (2, 3, 4, 5) float32 on cpu>"
    assert (tensor.axes, tensor.order, tensor.strides) == ("NCHW", "NHWC", (60, 1, 15, 3))
    assert (tensor.ndim, tensor.size, tensor.nbytes, tensor.device) == (4, 120, 480, "cpu")
    assert tensor.is_dense("channels_last") and not tensor.is_dense("NCHW")
    assert not hasattr(tensor, "__cuda_array_interface__")


def test_copy_policy_and_explain():
    tensor = restride.wrap(np.asfortranarray(random_array((3, 4, 5, 2))), "CWHN:F")
    assert tensor.to("NHWC", copy=False).data_ptr() == tensor.data_ptr()
    assert not restride.shares_memory(tensor.to("NHWC", copy=True), tensor)
    assert not restride.explain(tensor, "NHWC").copies
    explanation = restride.explain(tensor, "NCHW")
    with pytest.raises(ValueError, match="without a copy") as refusal:
        tensor.to("NCHW", copy=False)
    assert explanation.copies and explanation.reason in str(refusal.value)
    assert restride.explain(tensor, restride.empty("NHWC", (2, 5, 4, 3), np.float32)).copies


def test_a_read_only_array_stays_so():
    source = random_array((3, 4))
    source.flags.writeable = False
    tensor = restride.wrap(source, "HW")
    assert tensor.data_ptr() == source.ctypes.data and not tensor.writable
    assert not np.asarray(tensor).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        restride.wrap(random_array((3, 4)), "HW").copy_to(tensor)
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()
    if restride._core.VERSIONED_DLPACK:
        assert not np.from_dlpack(tensor).flags.writeable


@versioned
def test_dlpack_copies_on_request():
    source = random_array((3, 4))
    copy = np.from_dlpack(restride.wrap(source, "HW").flip("W").as_read_only(), copy=True)
    assert copy.flags.writeable and not np.shares_memory(copy, source)
    np.testing.assert_array_equal(copy, source[:, ::-1])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda t: restride.wrap([1, 2], "X"), TypeError, "numpy.asarray"),
        (lambda t: restride.wrap(np.zeros((2, 3)), "NHW"), ValueError, r"\(2, 3\)"),
        (lambda t: restride.wrap(np.zeros((2, 3)), "HW:F"), ValueError, "name only its axes"),
        (lambda t: t.copy_to(restride.wrap(np.zeros(t.shape, ">f8"), t.axes)), TypeError, "byte order"),
        (lambda t: restride.wrap(np.zeros(2, object), "X"), TypeError, "Python objects"),
        (lambda t: restride.wrap(np.zeros(2, "i4,O"), "X"), TypeError, "Python objects"),
        (lambda t: restride.wrap(np.zeros(2, "i4,i1")["f0"], "X"), ValueError, "whole elements"),
        (lambda t: t.view("HÉ"), ValueError, "H"),
        (lambda t: t.flip("HW"), ValueError, "one letter"),
        (lambda t: t.add_axis("C", 9), IndexError, "9"),
        (lambda t: t.copy_to(t.flip("W")), ValueError, "overlap"),
        (lambda t: t.to("HW", device="tpu"), ValueError, "tpu"),
        (lambda t: t.to("cuda:1"), ValueError, r'write to\("HW", device="cuda:1"\)'),
        (lambda t: t.to("cpu", copy=True), ValueError, "a device, not a format"),
        (lambda t: t.__dlpack__(dl_device=(2, 0), copy=False), BufferError, "copy=False"),
        (lambda t: t.__dlpack__(dl_device=(8, 0)), BufferError, "device type 8"),
        (lambda t: restride.empty("X", [2], "uint8", stream="fast"), TypeError, "CUDA stream"),
        (lambda t: restride.empty("X", [2**62], "uint8"), MemoryError, "bytes"),
        (lambda t: restride.empty("XY", [2**62, 4], "uint8"), OverflowError, "64 bits"),
    ],
)
def test_bad_input_raises_the_usual_exception(call, error, words):
    with pytest.raises(error, match=words):
        call(restride.wrap(random_array((2, 3)), "HW"))


def test_axes_may_spell_a_device():
    source = random_array((2, 3, 4))
    np.testing.assert_array_equal(restride.wrap(source, "UPC").to("cpu"), source.T)


@pytest.mark.parametrize("dtype", [bool, int, float, complex])
def test_pythons_own_types_mean_what_they_do_in_numpy(dtype):
    assert np.asarray(restride.empty("HW", (2, 3), dtype)).dtype == np.dtype(dtype)


def test_numpy_example(run_example):
    assert run_example("with_numpy.py")["planar"].shape == (8, 3, 32, 24)


def test_a_long_chain_of_wraps_is_freed(run_python):
    code = """if True:
        import weakref, numpy, restride
        u = numpy.zeros((2, 3))
        first = weakref.ref(u)
        for _ in range(50000):
            u = numpy.asarray(restride.wrap(u, "HW").to("HW"))
        del u
        print(first())
    """
    assert run_python(code) == "None\n"
