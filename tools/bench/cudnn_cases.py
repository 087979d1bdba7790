"""The calls that cudnn.py compares. A case is valid only until the next is drawn, which frees its arrays."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch.nn import functional

import restride
from restride import cudnn

DEVICE = "cuda"
HALF, BRAIN, SINGLE = torch.float16, torch.bfloat16, torch.float32
Shape = tuple[int, ...]

wrap = restride.wrap


@dataclass
class Comparison:
    label: str
    ours: Callable[[], restride.Tensor]
    theirs: Callable[[], torch.Tensor]
    is_random: bool = False


@dataclass(frozen=True)
class Layer:
    x: Shape
    filter: Shape
    stride: Shape = (1, 1)
    padding: Shape = (0, 0)
    groups: int = 1


def axes_of(shape: Shape) -> str:
    return "NC" + "DHW"[5 - len(shape) :]


def stored(tensor: torch.Tensor, order: str) -> torch.Tensor:
    """The same subscripts, dense in `order`. It copies only if it must."""
    axes = "NHTC" if "T" in order else axes_of(tensor.shape)
    return tensor.permute(*map(axes.index, order)).contiguous().permute(*map(order.index, axes))


def noise(shape: Shape, dtype: torch.dtype, order: str) -> torch.Tensor:
    return stored(torch.randn(shape, device=DEVICE, dtype=dtype), order)


def kept_in(order: str, call: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
    """PyTorch's call, followed by a conversion only if that leaves its result in another order."""
    result = call()
    return call if stored(result, order).data_ptr() == result.data_ptr() else lambda: stored(call(), order)


def convolutions(name: str, layer: Layer, dtype: torch.dtype, order: str) -> Iterator[Comparison]:
    """Forward, and both gradients."""
    axes, rank = axes_of(layer.x), len(layer.stride)
    x, w = noise(layer.x, dtype, order), noise(layer.filter, dtype, order)
    window = (layer.stride, layer.padding, [1] * rank, False, [0] * rank, layer.groups)
    forward = partial(torch.convolution, x, w, None, *window)
    dy = noise(forward().shape, dtype, order) / 32
    backward = partial(torch.ops.aten.convolution_backward, dy, x, w, None, *window)
    a, b, d = wrap(x, axes), wrap(w, "OI" + axes[2:]), wrap(dy, axes)
    options = {"stride": layer.stride, "padding": layer.padding, "groups": layer.groups, "tf32": True}
    options["measure"] = torch.backends.cudnn.benchmark
    label = f"{name} {order} {str(dtype)[6:]} x{layer.x} w{layer.filter} s{layer.stride[-1]}"
    for kind, ours, theirs in [
        ("forward", partial(cudnn.convolution, a, b), forward),
        ("dx", partial(cudnn.convolution_data_gradient, d, b, layer.x[2:]), lambda: backward([True, False, False])[0]),
        ("dw", partial(cudnn.convolution_filter_gradient, a, d, b), lambda: backward([False, True, False])[1]),
    ]:
        yield Comparison(f"{label} {kind}", partial(ours, **options), kept_in(order, theirs))


def layers_of(model: str, shape: Shape) -> list[Layer]:
    """A network's distinct convolutions in order, less those on a single pixel."""
    import torchvision

    network, found = torchvision.models.get_model(model).to("meta").eval(), {}

    def note(module: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        found[
            Layer(tuple(inputs[0].shape), tuple(module.weight.shape), module.stride, module.padding, module.groups)
        ] = 0

    for module in network.modules():
        if isinstance(module, torch.nn.Conv2d | torch.nn.Conv3d):
            module.register_forward_pre_hook(note)
    network(torch.empty(shape, device="meta"))
    return [layer for layer in found if layer.x[-1] > 1]


def networks(models: Iterable[tuple[str, Shape, torch.dtype]], part: slice) -> Iterator[Comparison]:
    for model, shape, dtype in models:
        axes = axes_of(shape)
        for layer, order in itertools.product(layers_of(model, shape)[part], (axes, "N" + axes[2:] + "C")):
            yield from convolutions(model, layer, dtype, order)


def batch_norm(shape: Shape, dtype: torch.dtype, order: str) -> Iterator[Comparison]:
    x, dy = noise(shape, dtype, order), noise(shape, dtype, order)
    scale, bias = torch.rand(2, shape[1], device=DEVICE)
    a, d, s, b = wrap(x, "NCHW"), wrap(dy, "NCHW"), wrap(scale, "C"), wrap(bias, "C")
    leaves = [tensor.detach().requires_grad_() for tensor in (x, scale, bias)]
    y = functional.batch_norm(leaves[0], None, None, *leaves[1:], True)
    _, mean, inverse = cudnn.batch_norm_training(a, s, b)
    label = f"{order} {str(dtype)[6:]} {shape}"
    yield Comparison(
        f"training {label}",
        lambda: cudnn.batch_norm_training(a, s, b)[0],
        lambda: functional.batch_norm(x, None, None, scale, bias, True),
    )
    yield Comparison(
        f"gradient {label}",
        lambda: cudnn.batch_norm_gradient(a, d, s, mean, inverse)[0],
        lambda: torch.autograd.grad(y, leaves, dy, retain_graph=True)[0],
    )


def simple_layers(shape: Shape, dtype: torch.dtype, order: str) -> Iterator[Comparison]:
    x, y = noise(shape, dtype, order), noise(shape, dtype, order)
    other = stored(y, "NHWC" if order == "NCHW" else "NCHW")
    vectors = list(torch.rand(4, shape[1], device=DEVICE) + 0.5)
    bias = vectors[1].to(dtype)
    a, b, c, v = wrap(x, "NCHW"), wrap(y, "NCHW"), wrap(other, "NCHW"), wrap(bias, "C")
    norm, label = [wrap(vector, "C") for vector in vectors], f"{order} {str(dtype)[6:]} {shape}"
    for name, ours, theirs in [
        ("relu", lambda: cudnn.activation(a), x.relu),
        ("sigmoid", lambda: cudnn.activation(a, "sigmoid"), x.sigmoid),
        ("add", lambda: cudnn.add(a, b), partial(x.add, y)),
        ("add two orders", lambda: cudnn.add(a, c), partial(x.add, other)),
        ("add a bias", lambda: cudnn.add(a, v), partial(x.add, bias[:, None, None])),
        ("dropout", lambda: cudnn.dropout(a, 0.1)[0], partial(functional.dropout, x, 0.1)),
        ("softmax", lambda: cudnn.softmax(a), partial(x.softmax, 1)),
        (
            "batch norm",
            lambda: cudnn.batch_norm(a, *norm),
            partial(functional.batch_norm, x, *vectors[2:], *vectors[:2]),
        ),
        ("max pooling", lambda: cudnn.pooling(a, 3, stride=2, padding=1), partial(functional.max_pool2d, x, 3, 2, 1)),
        ("average pooling", lambda: cudnn.pooling(a, 2, mode="average"), partial(functional.avg_pool2d, x, 2)),
    ]:
        yield Comparison(f"{name} {label}", ours, kept_in(order, theirs), name == "dropout")
    yield Comparison(f"mean {label}", lambda: cudnn.reduce(a, "HW", "mean"), partial(x.mean, (2, 3)))
    yield Comparison(f"sum {label}", lambda: cudnn.reduce(a, "NHW"), partial(x.sum, (0, 2, 3)))


def lstm(steps: int, batch: int, size: int) -> Iterator[Comparison]:
    network = torch.nn.LSTM(size, 2 * size, 2, device=DEVICE, dtype=HALF).requires_grad_(False).eval()
    x = torch.randn(steps, batch, size, device=DEVICE, dtype=HALF)
    weights, a = cudnn.RnnWeights("lstm", size, 2 * size, layers=2, dtype="float16"), wrap(x, "TNC")
    weights.load_pytorch(network.state_dict())
    yield Comparison(f"LSTM {tuple(x.shape)}", lambda: cudnn.rnn(a, weights).y, lambda: network(x)[0])


def norms(shape: Shape, dtype: torch.dtype, order: str) -> Iterator[Comparison]:
    x, dy, channels = noise(shape, dtype, order), noise(shape, dtype, order), shape[1]
    scale, bias = (torch.randn(channels, device=DEVICE, dtype=dtype) for _ in range(2))
    a, d, s, b = wrap(x, "NCHW"), wrap(dy, "NCHW"), wrap(scale, "C"), wrap(bias, "C")

    def over_channels(norm: Callable[..., torch.Tensor], x: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
        return norm(x.permute(0, 2, 3, 1), (channels,), *weights, eps=1e-5).permute(0, 3, 1, 2)

    def both(name: str, sets: str | int, count: int, theirs: Callable[..., torch.Tensor]) -> Iterator[Comparison]:
        label, given = f"{name} {order} {str(dtype)[6:]} {shape}", (x, scale, bias)[: count + 1]
        yield Comparison(
            label, partial(getattr(cudnn, name), a, sets, *(s, b)[:count]), kept_in(order, partial(theirs, *given))
        )
        leaves, gradient = [tensor.detach().requires_grad_() for tensor in given], getattr(cudnn, f"{name}_gradient")
        backward = partial(torch.autograd.grad, theirs(*leaves), leaves, dy, retain_graph=True)
        yield Comparison(
            f"gradient of {label}", lambda: gradient(a, d, sets, s)[0], kept_in(order, lambda: backward()[0])
        )

    yield from both("layer_norm", "C", 2, partial(over_channels, functional.layer_norm))
    yield from both("rms_norm", "C", 1, partial(over_channels, functional.rms_norm))
    yield from both("group_norm", 32, 2, lambda x, *weights: functional.group_norm(x, 32, *weights))


def attention(shape: Shape, causal: bool, order: str) -> Iterator[Comparison]:
    q, k, v, dy = (noise(shape, BRAIN, order) for _ in range(4))
    views, d, label = [wrap(t, "NHTC") for t in (q, k, v)], wrap(dy, "NHTC"), f"{order} {shape}{' causal' * causal}"
    theirs = partial(functional.scaled_dot_product_attention, is_causal=causal)
    yield Comparison(
        label, partial(cudnn.scaled_dot_product_attention, *views, causal), kept_in(order, partial(theirs, q, k, v))
    )
    y, statistics = cudnn.scaled_dot_product_attention_training(*views, causal)
    leaves = [tensor.detach().requires_grad_() for tensor in (q, k, v)]
    backward = partial(torch.autograd.grad, theirs(*leaves), leaves, dy, retain_graph=True)
    yield Comparison(
        f"gradient {label}",
        lambda: cudnn.scaled_dot_product_attention_gradient(*views, y, d, statistics, causal)[0],
        kept_in(order, lambda: backward()[0]),
    )


def attention_layer(sizes: tuple[int, int]) -> Iterator[Comparison]:
    """Beside PyTorch's fastest form: one fused projection, its own flash attention, and the last projection."""
    layer = torch.nn.MultiheadAttention(768, 12, device=DEVICE, dtype=HALF).requires_grad_(False)
    x = torch.randn(*sizes, 768, device=DEVICE, dtype=HALF)
    heads = {f"{name}_projection": 64 for name in ("query", "key", "value")}
    weights, a = cudnn.AttentionWeights(12, 768, **heads, output_projection=768, dtype="float16"), wrap(x, "NTC")
    weights.load_pytorch(layer.state_dict())

    def theirs() -> torch.Tensor:
        parts = functional.linear(x, layer.in_proj_weight, layer.in_proj_bias).view(*sizes, 3, 12, 64)
        y = functional.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4))
        return layer.out_proj(y.transpose(1, 2).reshape(x.shape))

    yield Comparison(f"12 heads {tuple(x.shape)}", partial(cudnn.attention, a, a, a, weights), theirs)


def each(cases: Callable[..., Iterator[Comparison]], *choices: Iterable[object]) -> Iterator[Comparison]:
    for arguments in itertools.product(*choices):
        yield from cases(*arguments)


IMAGES, USUAL = (128, 3, 224, 224), ("NCHW", "NHWC")
NETWORKS = [("resnet50", IMAGES, HALF), ("convnext_tiny", IMAGES, HALF), ("efficientnet_b0", IMAGES, HALF)]
OTHER_NETWORKS = [
    ("r3d_18", (8, 3, 16, 112, 112), HALF),
    ("resnext50_32x4d", (64, 3, 224, 224), BRAIN),
    ("regnet_y_800mf", (48, 3, 288, 288), HALF),
    ("mobilenet_v2", (32, 3, 300, 300), BRAIN),
    ("vgg16", (16, 3, 256, 256), HALF),
    ("resnet50", (32, 3, 320, 320), SINGLE),
    ("resnet18", (1, 3, 224, 224), HALF),
]
ONE_OF_EACH_KIND = [
    Layer((64, 64, 56, 56), (64, 64, 3, 3), padding=(1, 1)),
    Layer((32, 3, 224, 224), (64, 3, 3, 3), padding=(1, 1)),
    Layer((128, 256, 28, 28), (512, 256, 1, 1)),
    Layer((128, 96, 56, 56), (96, 1, 7, 7), padding=(3, 3), groups=96),
    Layer(IMAGES, (64, 3, 7, 7), (2, 2), (3, 3)),
]
HEADS = [(32, 12, 197, 64), (8, 16, 1024, 64), (2, 16, 4096, 128)]
GROUPS: dict[str, Callable[[], Iterator[Comparison]]] = {
    "networks": partial(networks, NETWORKS, slice(12)),
    "deep-layers": partial(networks, NETWORKS, slice(12, 24)),
    "other-networks": partial(networks, OTHER_NETWORKS, slice(9)),
    "n-fastest": partial(each, convolutions, ["N fastest"], ONE_OF_EACH_KIND, [HALF], ["WHCN"]),
    "batch-norm": partial(each, batch_norm, [(128, 64, 56, 56), (128, 1024, 14, 14)], [HALF, BRAIN, SINGLE], USUAL),
    "layers": lambda: itertools.chain(
        each(simple_layers, [(128, 128, 56, 56)], [HALF], [*USUAL, "WHCN"]), lstm(128, 64, 256)
    ),
    "other-layers": lambda: itertools.chain.from_iterable(
        each(cases, [(96, 2048, 7, 7), (24, 50, 151, 151), (4, 64, 28, 28)], [BRAIN, SINGLE], USUAL)
        for cases in (simple_layers, batch_norm)
    ),
    "norms": partial(each, norms, [(64, 256, 56, 56)], [BRAIN], [*USUAL, "WHCN"]),
    "other-norms": partial(
        each, norms, [(8, 4096, 32, 32), (32, 768, 197, 1), (2, 320, 64, 64)], [HALF, SINGLE], USUAL
    ),
    "attention": partial(each, attention, HEADS, [False, True], ["NHTC", "NTHC", "TNHC"]),
    "time-fastest": partial(each, attention, HEADS, [False, True], ["NHCT"]),
    "attention-layer": partial(each, attention_layer, [(32, 197), (8, 1024), (2, 4096)]),
}
