"""Convolution and pooling against PyTorch in float64 on the CPU."""

import itertools

import numpy as np
import pytest
from cudnn_support import assert_close, download, random, upload

import restride

pytestmark = pytest.mark.gpu


@pytest.fixture
def reference(cpu_torch):
    """Calls a function of torch.nn.functional on arrays."""

    def call(name, *args, **options):
        args = [cpu_torch.tensor(arg, dtype=cpu_torch.float64) if isinstance(arg, np.ndarray) else arg for arg in args]
        return getattr(cpu_torch.nn.functional, name)(*args, **options).numpy()

    return call


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_every_order(cudnn, reference, dtype):
    x, w, bias = random(3, 4, 7, 9, dtype=dtype), random(6, 2, 3, 5, dtype=dtype), random(6, dtype=dtype)
    convolved, pooled = reference("conv2d", x, w, bias, padding=1, groups=2), reference("max_pool2d", x, (2, 3))
    for order in map("".join, itertools.permutations("NCHW")):
        image, kernel = upload(x, "NCHW", order), upload(w, "OIHW", order.translate(str.maketrans("NC", "OI")))
        y = cudnn.convolution(image, kernel, bias=upload(bias, "O"), padding=1, groups=2)
        p = cudnn.pooling(image, (2, 3))
        assert (y.axes, y.order, p.axes, p.order) == ("NCHW", order) * 2
        assert_close(y, "NCHW", convolved)
        assert_close(p, "NCHW", pooled)


@pytest.mark.parametrize("space", ["L", "HW", "DHW"])
def test_geometry(cudnn, reference, space):
    rank = len(space)
    x, w = random(2, 4, *(9, 8, 11)[:rank]), random(5, 4, *(3, 2, 1)[:rank])
    options = {"stride": (2, 1, 3)[:rank], "dilation": [1, 2, 1][:rank]}
    y = cudnn.convolution(
        upload(x, "NC" + space), upload(w, "OI" + space), padding=np.int64(1), padding_after=2, flip=True, **options
    )
    padded = np.pad(x, [(0, 0)] * 2 + [(1, 2)] * rank)
    flipped = np.flip(w, tuple(range(2, 2 + rank))).copy()
    assert_close(y, "NC" + space, reference(f"conv{rank}d", padded, flipped, **options))


@pytest.mark.parametrize(
    ("activation", "function"),
    [
        ("identity", ["threshold", -1e9, 0]),
        ("relu", ["relu"]),
        ("clipped_relu", ["relu6"]),
        (("clipped_relu", 0.5), ["hardtanh", 0, 0.5]),
        ("sigmoid", ["sigmoid"]),
        ("tanh", ["tanh"]),
        (("elu", 0.25), ["elu", 0.25]),
    ],
)
def test_epilogue_into_its_own_addend(cudnn, reference, activation, function):
    x, w, bias, z = random(2, 3, 6, 7), random(5, 3, 3, 2), random(5), random(2, 5, 4, 6)
    out = upload(z, "NCHW", "HNWC")
    options = {"alpha": 3, "beta": -0.5, "addend": out, "bias": upload(bias, "C"), "activation": activation}
    assert cudnn.convolution(upload(x, "NCHW"), upload(w, "OIHW", "HWIO"), out=out, **options) is out
    total = 3 * reference("conv2d", x, w) - 0.5 * z + bias[:, None, None]
    assert_close(out, "NCHW", reference(function[0], total, *function[1:]))


def test_int8_sums_are_exact(cudnn, reference):
    x, w = (127 * random(2, 3, 6, 7)).astype("int8"), (127 * random(5, 3, 3, 2)).astype("int8")
    y = cudnn.convolution(upload(x, "NCHW"), upload(w, "OIHW"), dtype=np.int32)
    assert y.dtype == "int32"
    np.testing.assert_array_equal(download(y, "NCHW"), reference("conv2d", x, w))


def test_convolution_gradients(cudnn, cpu_torch):
    x, w, dy = random(3, 4, 8, 9), random(6, 2, 3, 2), random(3, 6, 4, 5)
    options = {"stride": 2, "padding": 1, "groups": 2}
    leaves = [cpu_torch.tensor(array, requires_grad=True) for array in (x, w)]
    cpu_torch.nn.functional.conv2d(*leaves, **options).backward(cpu_torch.tensor(dy))
    x, w, dy = upload(x, "NCHW", "WHCN"), upload(w, "OIHW", "HWIO"), upload(dy, "NCHW", "NHWC")
    assert_close(cudnn.convolution_data_gradient(dy, w, (8, 9), **options), "NCHW", leaves[0].grad)
    assert cudnn.convolution_data_gradient(dy, w, **options).shape == (3, 4, 7, 8)
    dw = cudnn.convolution_filter_gradient(x, dy, w, deterministic=True, **options)
    assert dw.order == "HWIO"
    assert_close(dw, "OIHW", leaves[1].grad)


@pytest.mark.parametrize(
    ("mode", "function", "extra"),
    [
        ("max", "max_pool2d", {}),
        ("max_deterministic", "max_pool2d", {}),
        ("average", "avg_pool2d", {}),
        ("average_without_padding", "avg_pool2d", {"count_include_pad": False}),
    ],
)
def test_pooling_and_its_gradient(cudnn, cpu_torch, mode, function, extra):
    x, dy = random(2, 3, 7, 9), random(2, 3, 4, 9)
    options = {"stride": (2, 1), "padding": 1}
    leaf = cpu_torch.tensor(x, requires_grad=True)
    expected = getattr(cpu_torch.nn.functional, function)(leaf, 3, **options, **extra)
    expected.backward(cpu_torch.tensor(dy))
    image = upload(x, "NCHW", "CWNH")
    y = cudnn.pooling(image, 3, mode=mode, **options)
    assert_close(y, "NCHW", expected.detach())
    out = upload(x, "NCHW")
    cudnn.pooling_gradient(image, y, upload(dy, "NCHW"), window=3, mode=mode, alpha=2, beta=3, out=out, **options)
    assert_close(out, "NCHW", 2 * leaf.grad.numpy() + 3 * x)


def test_padding_by_name(cudnn, reference):
    x, w = random(2, 3, 7, 9), random(5, 3, 3, 5)
    for padding in ("same", "valid"):
        y = cudnn.convolution(upload(x, "NCHW"), upload(w, "OIHW"), padding=padding, dilation=(2, 1))
        assert_close(y, "NCHW", reference("conv2d", x, w, padding=padding, dilation=(2, 1)))
    assert_close(
        cudnn.pooling(upload(x, "NCHW"), 2, padding="same"), "NCHW", reference("max_pool2d", x, 2, ceil_mode=True)
    )


@pytest.mark.parametrize("measure", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    ("x_shape", "w_shape", "options"),
    [
        ((48, 3, 150, 162), (72, 3, 7, 5), {"stride": 2, "padding": 2}),
        ((40, 3, 128, 144), (80, 3, 4, 4), {"stride": 4}),
        ((6, 3, 10, 60, 68), (48, 3, 3, 5, 5), {"stride": 2, "padding": 1}),
        ((96, 64, 48, 56), (32, 64, 1, 1), {}),
        ((32, 96, 22, 26), (160, 96, 3, 3), {"padding": 1}),
        ((64, 72, 45, 51), (72, 1, 5, 5), {"stride": 2, "padding": 2, "groups": 72}),
        ((24, 128, 30, 34), (128, 4, 3, 3), {"padding": 1, "groups": 32}),
    ],
)
def test_large_sums_stay_within_the_stated_bound(cudnn, torch, x_shape, w_shape, options, dtype, measure):
    """The norm of the error is at most 8 unit roundoffs of the result's, and 4 with `accumulate="float32"`."""
    dtype, space = getattr(torch, dtype), "DHW"[5 - len(x_shape) :]
    x, w = (
        torch.randn(shape, device="cuda").div(4).to(dtype).double().requires_grad_() for shape in (x_shape, w_shape)
    )
    y = getattr(torch.nn.functional, f"conv{len(space)}d")(x, w, **options)
    dy = torch.randn_like(y).div(8).to(dtype).double()
    expected = (y, *torch.autograd.grad(y, (x, w), dy))
    for order, (accumulate, roundoffs) in itertools.product((f"NC{space}", f"N{space}C"), [(None, 8), ("float32", 4)]):
        a, b, d = (restride.wrap(t.detach().to(dtype), "NC" + space).to(f"NC{space}@{order}") for t in (x, w, dy))
        b, shared = b.rename("OI" + space), {"measure": measure, "accumulate": accumulate, **options}
        results = (
            cudnn.convolution(a, b, **shared),
            cudnn.convolution_data_gradient(d, b, x_shape[2:], **shared),
            cudnn.convolution_filter_gradient(a, d, b, **shared),
        )
        errors = [
            ((torch.from_dlpack(got) - want).norm() / want.norm()).item()
            for got, want in zip(results, expected, strict=True)
        ]
        assert max(errors) <= roundoffs * torch.finfo(dtype).eps / 2, (order, accumulate, errors)
