"""The layers of `restride.torch`, on tensors with PyTorch's subscripts. Each says how both libraries compute it."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from restride import _core
from restride._pytorch import is_eager
from restride._steps import Array, Integers

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


@functools.cache
def _cudnn() -> Any:  # noqa: ANN401
    """None in a build without it."""
    try:
        module: ModuleType = importlib.import_module("restride.cudnn")
    except ImportError:
        return None
    return module


@functools.cache
def _cudnn_version() -> int:
    return int(_cudnn().library_info().loaded_version)


def _image(x: Tensor, first: str = "NC") -> _core.Tensor:
    return _core.wrap(x.detach(), first + "DHW"[5 - x.ndim :])


def _vector(values: Tensor | None) -> _core.Tensor | None:
    return None if values is None else _core.wrap(values.detach(), "C")


class Layer:
    """Its methods take the same inputs, of which any but the first may be None."""

    saves_result = False  # Whether `backward` gets it too, last.

    def plain(self, *inputs: Array) -> Tensor:
        """By PyTorch's own operations."""
        raise NotImplementedError

    def replay(self, *inputs: Array) -> Tensor:
        """The same without side effects, for a gradient that is itself differentiated."""
        return self.plain(*inputs)

    def takes(self, *inputs: Array) -> bool:
        return all(t is None or t.dtype == inputs[0].dtype for t in inputs)

    def forward(self, *inputs: Array) -> Sequence[Array]:
        """The result, and whatever else `backward` needs."""
        raise NotImplementedError

    def infer(self, *inputs: Array) -> Array:
        """The result alone."""
        return self.forward(*inputs)[0]

    def backward(self, needed: Sequence[bool], dy: Tensor, *saved: Array) -> Sequence[Array]:
        """Each input's gradient, if it is needed, from the inputs and then what `forward` gave."""
        raise NotImplementedError


class _Differentiated(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, layer: Layer, *inputs: Array) -> Tensor:  # noqa: ANN401
        y, *kept = map(torch.from_dlpack, layer.forward(*inputs))
        ctx.layer = layer
        ctx.save_for_backward(*inputs, *kept, *[y] * layer.saves_result)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:  # noqa: ANN401
        needed, saved = ctx.needs_input_grad[1:], ctx.saved_tensors
        if is_eager(dy) and not torch.is_grad_enabled():
            gradients = zip(ctx.layer.backward(needed, dy, *saved), needed, strict=True)
            return None, *[torch.from_dlpack(gradient) if need else None for gradient, need in gradients]
        again = torch.is_grad_enabled()
        with torch.enable_grad():
            # An alias of each keeps two inputs apart that are one tensor.
            inputs = [t.view_as(t) if need else t for t, need in zip(saved, needed, strict=False)]
            wanted = [t for t, need in zip(inputs, needed, strict=True) if need]
            found = iter(torch.autograd.grad(ctx.layer.replay(*inputs), wanted, dy, create_graph=again))
        return None, *[next(found) if need else None for need in needed]


def run(layer: Layer, *inputs: Array) -> Tensor:
    x, given = inputs[0], [t for t in inputs if t is not None]
    is_ours = all(t.is_cuda and is_eager(t) for t in given) and x.dtype in _FLOATS and not torch.version.hip
    if not is_ours or _cudnn() is None or not layer.takes(*inputs):
        return layer.plain(*inputs)
    if torch.is_grad_enabled() and any(t.requires_grad for t in given):
        return _Differentiated.apply(layer, *inputs)
    return torch.from_dlpack(layer.infer(*inputs))


def _is_deterministic() -> bool:
    return bool(torch.backends.cudnn.deterministic or torch.are_deterministic_algorithms_enabled())


class Convolution(Layer):
    def __init__(self, stride: Integers, before: Integers, after: Integers, dilation: Integers, groups: int) -> None:
        self.stride, self.before, self.after, self.dilation, self.groups = stride, before, after, dilation, groups

    def plain(self, *inputs: Array) -> Tensor:
        x, filter, bias = inputs
        if self.before != self.after:
            odd = [(0, self.after[axis] - self.before[axis]) for axis in range(x.ndim - 3, -1, -1)]
            x = functional.pad(x, [count for pair in odd for count in pair])
        call = (functional.conv1d, functional.conv2d, functional.conv3d)[x.ndim - 3]
        return call(x, filter, bias, self.stride, self.before, self.dilation, self.groups)

    def options(self) -> dict[str, object]:
        return {
            "stride": self.stride,
            "padding": self.before,
            "padding_after": self.after,
            "dilation": self.dilation,
            "groups": self.groups,
            "tf32": torch.backends.cudnn.allow_tf32,
            "measure": torch.backends.cudnn.benchmark,
            "deterministic": _is_deterministic(),
        }

    def forward(self, *inputs: Array) -> Sequence[Array]:
        x, filter, bias = inputs
        return [_cudnn().convolution(_image(x), _image(filter, "OI"), bias=_vector(bias), **self.options())]

    def backward(self, needed: Sequence[bool], dy: Tensor, *saved: Array) -> Sequence[Array]:
        x, filter, d, options = _image(saved[0]), _image(saved[1], "OI"), _image(dy), self.options()
        like_x = f"{x.axes}@{x.order}"
        return [
            needed[0] and _cudnn().convolution_data_gradient(d, filter, x.shape[2:], format=like_x, **options),
            needed[1] and _cudnn().convolution_filter_gradient(x, d, filter, **options),
            needed[2] and _cudnn().convolution_bias_gradient(d),
        ]


class Pooling(Layer):
    def __init__(self, window: Integers, stride: Integers, padding: Integers, mode: str) -> None:
        self.window, self.stride, self.padding, self.mode = window, stride, padding, mode

    def plain(self, *inputs: Array) -> Tensor:
        window, rank = (inputs[0], self.window, self.stride, self.padding), len(self.window)
        if self.mode == "max":
            return (functional.max_pool1d, functional.max_pool2d, functional.max_pool3d)[rank - 1](*window)
        call = (functional.avg_pool1d, functional.avg_pool2d, functional.avg_pool3d)[rank - 1]
        return call(*window, count_include_pad=self.mode == "average")

    def options(self) -> dict[str, object]:
        mode = "max_deterministic" if self.mode == "max" and _is_deterministic() else self.mode
        return {"window": self.window, "stride": self.stride, "padding": self.padding, "mode": mode}

    def forward(self, *inputs: Array) -> Sequence[Array]:
        return [_cudnn().pooling(_image(inputs[0]), **self.options())]

    def backward(self, needed: Sequence[bool], dy: Tensor, *saved: Array) -> Sequence[Array]:
        # Saving y would forbid an in-place activation after it, which PyTorch's pooling allows.
        x, d = _image(saved[0]), _image(dy)
        y = _cudnn().pooling(x, format="fastest", **self.options()) if self.mode == "max" else d
        return [_cudnn().pooling_gradient(x, y, d, **self.options())]


class BatchNorm(Layer):
    def __init__(self, mean: Array, variance: Array, training: bool, momentum: float, epsilon: float) -> None:
        self.running, self.training, self.momentum, self.epsilon = (mean, variance), training, momentum, epsilon

    def plain(self, *inputs: Array) -> Tensor:
        return functional.batch_norm(inputs[0], *self.running, *inputs[1:], self.training, self.momentum, self.epsilon)

    def replay(self, *inputs: Array) -> Tensor:
        return functional.batch_norm(inputs[0], None, None, *inputs[1:], True, 0, self.epsilon)

    def takes(self, *inputs: Array) -> bool:
        """There is no kernel for the gradient of inference, nor for parameters of 16 bits."""
        real = torch.promote_types(inputs[0].dtype, torch.float32)
        needs_gradient = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in inputs)
        has_statistics = all(t is not None for t in self.running)
        return all(t is None or (t.dtype == real and t.is_cuda) for t in (*inputs[1:], *self.running)) and (
            self.training or (has_statistics and not needs_gradient)
        )

    @staticmethod
    def parameter(x: Tensor, given: Tensor | None, usual: float) -> _core.Tensor | None:
        real = torch.promote_types(x.dtype, torch.float32)
        return _vector(x.new_full(x.shape[1:2], usual, dtype=real) if given is None else given)

    def forward(self, *inputs: Array) -> Sequence[Array]:
        x, scale, bias = inputs
        running = [None if t is None else _core.wrap(t, "C") for t in self.running]
        operands = (_image(x), self.parameter(x, scale, 1), self.parameter(x, bias, 0), *running)
        if self.training:
            return list(_cudnn().batch_norm_training(*operands, momentum=self.momentum, epsilon=self.epsilon))
        return [_cudnn().batch_norm(*operands, epsilon=self.epsilon)]

    def backward(self, needed: Sequence[bool], dy: Tensor, *saved: Array) -> Sequence[Array]:
        x, scale, _, mean, inverse = saved
        operands = (_image(x), _image(dy), self.parameter(x, scale, 1), _vector(mean), _vector(inverse))
        return list(_cudnn().batch_norm_gradient(*operands, epsilon=self.epsilon))


class _Norm(Layer):
    """Its inputs are x, the scale and the bias."""

    def takes(self, *inputs: Array) -> bool:
        types = {t.dtype for t in inputs[1:] if t is not None}
        usual = (inputs[0].dtype, torch.promote_types(inputs[0].dtype, torch.float32))
        return len(types) <= 1 and all(dtype in usual for dtype in types)

    @staticmethod
    def scale_for_gradients(scale: Tensor | None, bias: Tensor | None) -> Tensor | None:
        return torch.ones_like(bias) if scale is None and bias is not None else scale


class LayerNorm(_Norm):
    """Over the last `rank` axes. Unless it centres, it is RMS norm."""

    _LETTERS = "ABDEFGHIJKLMOPQR"

    def __init__(self, rank: int, epsilon: float, centres: bool) -> None:
        self.rank, self.epsilon, self.centres = rank, epsilon, centres

    def plain(self, *inputs: Array) -> Tensor:
        x, scale, bias = inputs
        if self.centres:
            return functional.layer_norm(x, x.shape[-self.rank :], scale, bias, self.epsilon)
        return functional.rms_norm(x, x.shape[-self.rank :], scale, self.epsilon)

    def named(self, *tensors: Tensor | None) -> list[_core.Tensor | None]:
        return [None if t is None else _core.wrap(t.detach(), self._LETTERS[-t.ndim :]) for t in tensors]

    def forward(self, *inputs: Array) -> Sequence[Array]:
        x, *parameters = self.named(*inputs[: 3 if self.centres else 2])
        call = _cudnn().layer_norm if self.centres else _cudnn().rms_norm
        return [call(x, self._LETTERS[-self.rank :], *parameters, epsilon=self.epsilon)]

    def backward(self, needed: Sequence[bool], dy: Tensor, *saved: Array) -> Sequence[Array]:
        x, d, scale = self.named(saved[0], dy, self.scale_for_gradients(*saved[1:]))
        call = _cudnn().layer_norm_gradient if self.centres else _cudnn().rms_norm_gradient
        return [*call(x, d, self._LETTERS[-self.rank :], scale, epsilon=self.epsilon), None][:3]


class GroupNorm(_Norm):
    def __init__(self, groups: int, epsilon: float) -> None:
        self.groups, self.epsilon = groups, epsilon

    def plain(self, *inputs: Array) -> Tensor:
        return functional.group_norm(inputs[0], self.groups, *inputs[1:], self.epsilon)

    def forward(self, *inputs: Array) -> Sequence[Array]:
        return [_cudnn().group_norm(_image(inputs[0]), self.groups, *map(_vector, inputs[1:]), epsilon=self.epsilon)]

    def backward(self, needed: Sequence[bool], dy: Tensor, *saved: Array) -> Sequence[Array]:
        scale = _vector(self.scale_for_gradients(*saved[1:]))
        return list(
            _cudnn().group_norm_gradient(_image(saved[0]), _image(dy), self.groups, scale, epsilon=self.epsilon)
        )


class Attention(Layer):
    """Its inputs are q, k and v as NHTC, and a bias with four axes whose last two are whole."""

    saves_result = True

    def __init__(self, causal: bool, scale: float | None, query_lengths: Array, key_lengths: Array) -> None:
        self.causal, self.scale = causal, scale
        # Copies, because the caller may change them before the gradient is taken.
        self.query_lengths, self.key_lengths = [
            None if given is None else given.clone() if isinstance(given, Tensor) else [int(n) for n in given]
            for given in (query_lengths, key_lengths)
        ]

    def plain(self, *inputs: Array) -> Tensor:
        q, k, v, mask = inputs
        queries, keys = torch.arange(q.shape[2], device=q.device)[:, None], torch.arange(k.shape[2], device=q.device)
        if is_masked := mask is not None or self.key_lengths is not None:
            mask = q.new_zeros(q.shape[2], k.shape[2]) if mask is None else mask
            mask = mask.masked_fill(keys > queries, -torch.inf) if self.causal else mask
        if self.key_lengths is not None:
            mask = torch.where(
                keys < torch.as_tensor(self.key_lengths, device=q.device).view(-1, 1, 1, 1), mask, -torch.inf
            )
        y = functional.scaled_dot_product_attention(
            q,
            k,
            v,
            mask,
            is_causal=self.causal and not is_masked,
            scale=self.scale,
            enable_gqa=k.shape[1] != q.shape[1],
        )
        if self.query_lengths is None:
            return y
        return torch.where(queries < torch.as_tensor(self.query_lengths, device=q.device).view(-1, 1, 1, 1), y, 0)

    def replay(self, *inputs: Array) -> Tensor:
        with sdpa_kernel(SDPBackend.MATH):  # The fused kernels have no second derivative.
            return self.plain(*inputs)

    def takes(self, *inputs: Array) -> bool:
        q, k, v, bias = inputs
        generation = torch.cuda.get_device_capability(q.device)[0]
        sizes = range(8, 257 if generation == 9 else 129, 8)
        has_kernel = generation >= 8 and _cudnn_version() >= 91000 and q.shape[3] in sizes and v.shape[3] in sizes
        is_usual = q.numel() > 0 and k.numel() > 0 and q.shape[0] == k.shape[0] and k.shape[:3] == v.shape[:3]
        if not (has_kernel and is_usual and q.element_size() == 2 and (self.scale is None or self.scale > 0)):
            return False
        self.query_lengths, self.key_lengths = [
            given.tolist() if isinstance(given, Tensor) else given for given in (self.query_lengths, self.key_lengths)
        ]
        lengths_fit = all(
            given is None or (len(given) == t.shape[0] and min(given) >= 1 and max(given) <= t.shape[2])
            for given, t in ((self.query_lengths, q), (self.key_lengths, k))
        )
        would_vary = bias is not None and bias.requires_grad and _is_deterministic()
        return lengths_fit and not would_vary and super().takes(*inputs)

    def call(self, function: Any, bias: Tensor | None, *operands: Array, **options: object) -> Array:  # noqa: ANN401
        named = [_core.wrap(t.detach(), "NHTC"[: t.ndim]) for t in operands]
        given = None if bias is None else _core.wrap(bias.detach(), "NHTK")
        lengths = {"query_lengths": self.query_lengths, "key_lengths": self.key_lengths}
        return function(*named, self.causal, self.scale, given, **lengths, **options)

    def infer(self, *inputs: Array) -> Array:
        return self.call(_cudnn().scaled_dot_product_attention, inputs[3], *inputs[:3])

    def forward(self, *inputs: Array) -> Sequence[Array]:
        return list(self.call(_cudnn().scaled_dot_product_attention_training, inputs[3], *inputs[:3]))

    def backward(self, needed: Sequence[bool], dy: Tensor, *saved: Array) -> Sequence[Array]:
        q, k, v, bias, statistics, y = saved
        options = {"bias_gradient": needed[3], "deterministic": _is_deterministic()}
        return list(
            self.call(_cudnn().scaled_dot_product_attention_gradient, bias, q, k, v, y, dy, statistics, **options)
        )
