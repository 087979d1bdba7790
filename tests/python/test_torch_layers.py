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


def test_torch_layer_and_rms_norm(torch, rt, device):
    x, vectors, functional = torch.randn(3, 4, 9, 7), list(torch.randn(2, 7, 4)), torch.nn.functional
    for ours, theirs, weights in [
        (rt.layer_norm, functional.layer_norm, vectors),
        (rt.layer_norm, functional.layer_norm, []),
        (rt.rms_norm, functional.rms_norm, vectors[:1]),
    ]:

        def expected(x, *weights, theirs=theirs):
            return turned(theirs(turned(x, "NCHW", "NHWC"), (7, 4), *weights), "NHWC", "NCHW")

        check(torch, lambda axes, x, *w, ours=ours: ours(x, "WC", *w, axes=axes), expected, [x, *weights], device)
    rows, bias = x.to(device), torch.randn(7, device=device, requires_grad=True)
    torch.testing.assert_close(rt.rms_norm(rows / 1000), functional.rms_norm(rows / 1000, (7,)))
    y = rt.layer_norm(rows, bias=bias)
    torch.testing.assert_close(y, functional.layer_norm(rows, (7,), None, bias))
    assert torch.autograd.grad(y.sum(), bias)[0].tolist() == [3 * 4 * 9] * 7


def test_torch_group_norm(torch, rt, device):
    x, functional = torch.randn(3, 4, 9, 7), torch.nn.functional
    check(
        torch,
        lambda axes, x, *weights: rt.group_norm(x, 2, *weights, axes=axes),
        lambda x, *weights: functional.group_norm(x.contiguous(), 2, *weights),
        [x, *torch.randn(2, 4)],
        device,
    )
    check(torch, lambda axes, x: rt.group_norm(x, 4, axes=axes), functional.instance_norm, [x], device)


@pytest.mark.parametrize("masks", [False, True])
def test_torch_attention(torch, rt, device, masks):
    shapes = [(2, 6, 37, 16), (2, 3, 53, 16), (2, 3, 53, 24), (6, 1, 53)][: 3 + masks]
    inputs = [torch.randn(shape).half().double().requires_grad_() for shape in shapes]
    q, k, v = inputs[0], inputs[1].repeat_interleave(2, 1), inputs[2].repeat_interleave(2, 1)
    scores, keys, queries = q @ k.mT / 4, torch.arange(53), torch.arange(37)[:, None]
    if masks:
        hidden = (keys > queries) | (keys >= torch.tensor([53, 9]).view(2, 1, 1, 1))
        scores = (scores + inputs[3]).masked_fill(hidden, -torch.inf)
    expected = scores.softmax(-1) @ v * (queries < torch.tensor([11 if masks else 37, 37]).view(2, 1, 1, 1))
    dy = torch.randn_like(expected)
    gradients = torch.autograd.grad(expected, inputs, dy)
    lengths = {"query_lengths": [11, 37], "key_lengths": torch.tensor([53, 9])} if masks else {}
    for axes, order in [("NHTC", "NTHC"), ("CTNH", "NHCT")]:
        given = [placed(t.half(), "NHTC", axes, order, device) for t in inputs[:3]]
        given += [t.detach().half().to(device).requires_grad_() for t in inputs[3:]]
        y = rt.scaled_dot_product_attention(*given[:3], masks, None, *given[3:], axes=axes, **lengths)
        assert device == "cpu" or turned(y, axes, order).is_contiguous()
        found = torch.autograd.grad(y, given, turned(dy.half().to(device), "NHTC", axes))
        results = [turned(t, axes, "NHTC") if t.ndim == 4 else t for t in (y, *found)]
        torch.testing.assert_close([t.cpu().double() for t in results], [expected, *gradients], atol=2e-2, rtol=1e-2)
    with torch.no_grad():
        x, mask = inputs[0].half().to(device), torch.rand(37, 37, device=device) < 0.8
        usual = torch.nn.functional.scaled_dot_product_attention(x.float(), x.float(), x.float(), mask)
        torch.testing.assert_close(rt.scaled_dot_product_attention(x, x, x, bias=mask), usual.half(), atol=5e-3, rtol=0)


def test_torch_attention_keeps_its_lengths_and_takes_an_empty_sample(torch, rt, device):
    x = torch.randn(2, 3, 21, 16, device=device).half().requires_grad_()
    for counts in ([20, 9], [0, 9]):
        lengths = torch.tensor(counts)
        y = rt.scaled_dot_product_attention(x, x, x, key_lengths=lengths)
        lengths //= 2
        mask = (torch.arange(21) < torch.tensor(counts).view(2, 1, 1, 1)).to(device)
        usual = torch.nn.functional.scaled_dot_product_attention(x.double(), x.double(), x.double(), mask).half()
        found, expected = ([t, *torch.autograd.grad(t.sum(), x)] for t in (y, usual))
        torch.testing.assert_close(found, expected, atol=2e-2, rtol=1e-2)


@pytest.mark.parametrize("causal", [False, True])
def test_torch_attention_gives_zeros_where_nothing_is_seen(torch, rt, device, causal):
    x = torch.randn(2, 3, 21, 16, device=device).half().requires_grad_()
    mask = torch.ones(21, 21, dtype=torch.bool, device=device)
    mask[:, :5] = mask[11] = False
    y = rt.scaled_dot_product_attention(x, x, x, causal, bias=mask)
    wide = x.double()
    usual = torch.nn.functional.scaled_dot_product_attention(wide, wide, wide, mask.tril() if causal else mask).half()
    found, expected = ([t, *torch.autograd.grad(t.sum(), x)] for t in (y, usual))
    torch.testing.assert_close(found, expected, atol=2e-2, rtol=1e-2)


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
