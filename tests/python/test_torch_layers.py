"""`restride.torch`, against PyTorch's own operations on a CPU in float64, and against finite differences."""

import importlib

import pytest

ORDERS = [("NCHW", "NCHW"), ("NCHW", "NHWC"), ("WHCN", "WHCN"), ("HNWC", "CWNH")]


@pytest.fixture
def rt(torch):
    torch.manual_seed(0)
    return importlib.import_module("restride.torch")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


def turned(x, source, target):
    return x.permute([source.index(axis) for axis in target])


def placed(x, source, axes, order, device):
    return turned(turned(x.detach().to(device), source, order).contiguous(), order, axes).requires_grad_()


def check(torch, ours, theirs, inputs, device, orders=ORDERS, usual="NCHW", twice=True):
    """`ours` takes the first input's axes, and then the inputs."""
    inputs = [t.double().requires_grad_() for t in inputs]
    expected = theirs(*inputs)
    dy = torch.randn_like(expected)
    gradients = torch.autograd.grad(expected, inputs, dy)
    for axes, order in orders:
        given = [
            placed(inputs[0], usual, axes, order, device),
            *(t.detach().to(device).requires_grad_() for t in inputs[1:]),
        ]
        y = ours(axes, *given)
        torch.testing.assert_close(turned(y, axes, usual).cpu(), expected)
        assert device == "cpu" or turned(y, axes, order).is_contiguous()
        found = torch.autograd.grad(y, given, turned(dy.to(device), usual, axes))
        torch.testing.assert_close(
            [turned(found[0], axes, usual).cpu(), *(t.cpu() for t in found[1:])], list(gradients)
        )
    for checker in [torch.autograd.gradcheck, torch.autograd.gradgradcheck][: 1 + twice]:
        assert checker(lambda *given: ours(axes, *given), given, fast_mode=True, nondet_tol=1e-10)


@pytest.mark.filterwarnings("ignore:Using padding")
@pytest.mark.parametrize(
    "options", [{"stride": (2, 1), "padding": (1, 2), "groups": 2}, {"padding": "same", "dilation": (2, 1)}]
)
def test_torch_convolution(torch, rt, device, options):
    inputs = [torch.randn(3, 4, 9, 7), torch.randn(3, 2, 4 // options.get("groups", 1), 6), torch.randn(6)]
    check(
        torch,
        lambda axes, x, w, b: rt.convolution(x, w, b, axes=axes, filter_axes="HWIO", **options),
        lambda x, w, b: torch.nn.functional.conv2d(x, turned(w, "HWIO", "OIHW"), b, **options),
        inputs,
        device,
    )


def test_torch_convolution_along_one_and_three_axes(torch, rt, device):
    for space, shape, call in [("T", (9,), torch.conv1d), ("DHW", (5, 6, 7), torch.conv3d)]:
        inputs = [torch.randn(2, 3, *shape), torch.randn(4, 3, *[extent - 3 for extent in shape])]
        orders = [(space[::-1] + "NC", "N" + space + "C")]
        check(torch, lambda axes, x, w: rt.convolution(x, w, axes=axes), call, inputs, device, orders, "NC" + space)


@pytest.mark.parametrize("mode", ["max", "average", "average_without_padding"])
def test_torch_pooling(torch, rt, device, mode):
    def theirs(x):
        window = (x, (3, 2), (2, 1), 1)
        functional = torch.nn.functional
        return (
            functional.max_pool2d(*window)
            if mode == "max"
            else functional.avg_pool2d(*window, False, mode == "average")
        )

    def ours(axes, x):
        return rt.pooling(x, (3, 2), axes=axes, stride=(2, 1), padding=1, mode=mode).mul_(1)

    check(torch, ours, theirs, [torch.randn(3, 4, 9, 7)], device)


def test_torch_batch_norm(torch, rt, device):
    x, vectors = torch.randn(3, 4, 9, 7), list(torch.rand(4, 4) + 0.5)
    plain = torch.nn.functional.batch_norm
    for affine in (vectors[:2], []):
        check(
            torch,
            lambda axes, x, *affine: rt.batch_norm(x, None, None, *affine, training=True, axes=axes),
            lambda x, *affine: plain(x, None, None, *affine, training=True),
            [x, *affine],
            device,
        )
    running = [t.to(device, copy=True) for t in vectors[2:]]
    for training in (True, False):
        y = rt.batch_norm(turned(x, "NCHW", "HWNC").to(device), *running, training=training, momentum=0.3, axes="HWNC")
        expected = plain(x, *vectors[2:], training=training, momentum=0.3)
        torch.testing.assert_close([t.cpu() for t in (turned(y, "HWNC", "NCHW"), *running)], [expected, *vectors[2:]])
    rows = x[:, :, 0, 0].to(device)
    torch.testing.assert_close(rt.batch_norm(rows.T, *running, axes="CN").T, plain(rows, *running))


def test_torch_layers_compile_and_follow_autocast(torch, rt, device):
    x, w = torch.randn(7, 9, 4, 3, device=device), torch.randn(6, 4, 3, 2, device=device, requires_grad=True)

    def network(x):
        y = rt.batch_norm(rt.convolution(x, w, axes="WHCN", padding="same"), None, None, training=True, axes="WHCN")
        return rt.pooling(y, axes="WHCN")

    compiled = torch.compile(network, fullgraph=True, backend="eager")
    torch.testing.assert_close(compiled(x), network(x), atol=0.02, rtol=0.02)
    with torch.autocast(device, torch.bfloat16):
        y = network(x)
    assert y.dtype == torch.bfloat16 and torch.autograd.grad(y.square().sum(), w)[0].dtype == torch.float32


def test_torch_layers_name_what_does_not_fit(torch, rt):
    x = torch.zeros(2, 3, 4, 5)
    with pytest.raises(ValueError, match="'NHW'"):
        rt.pooling(x, axes="NHW")
    with pytest.raises(ValueError, match="filter has the shape"):
        rt.convolution(x, x, filter_axes="OIXY")
    with pytest.raises(ValueError, match="stride is"):
        rt.convolution(x, x, stride=(1, 2, 3))


def test_torch_example_learns(torch, run_example, device):
    assert run_example("train_n_fastest.py")["accuracy"] > 0.95
