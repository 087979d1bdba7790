"""Differentiable layers for PyTorch tensors whose axes come in any order, and lie in memory in any order.

    y = restride.torch.convolution(x, weight, bias, axes="NHWC", padding=1)

`axes` names x's subscripts: N, C and one to three of space. The result has the same subscripts. A value for each
axis of space is listed in the order D, H, W, or for other letters as they stand. The default is PyTorch's order.

In eager mode on a GPU these run `restride.cudnn`, and the result lies in memory as x does. On the CPU, for a second
derivative, and under a compiler, a trace or a transform, they are PyTorch's own operations.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from restride import _torch_layers as layers
from restride._batches import stack
from restride._steps import Array, inverse_of

__all__ = [
    "batch_norm",
    "collate",
    "convolution",
    "group_norm",
    "layer_norm",
    "pooling",
    "rms_norm",
    "scaled_dot_product_attention",
]


def _space(axes: str) -> str:
    letters = "".join([axis for axis in axes if axis not in "NC"])
    return "".join([axis for axis in "DHW" if axis in letters]) if all(a in "DHW" for a in letters) else letters


def _places(name: str, x: Tensor, axes: str | None, wanted: str) -> tuple[int, ...]:
    """The permutation that gives x the subscripts `wanted`."""
    if axes is None:
        return tuple(range(x.ndim))
    if len(axes) != x.ndim or len(set(axes)) != x.ndim or len(wanted) != x.ndim or any(a not in axes for a in wanted):
        raise ValueError(
            f"{name} has the shape {tuple(x.shape)} and the axes {axes!r}, but needs one letter for each axis, "
            f"and those of {wanted!r} in some order"
        )
    return tuple([axes.index(axis) for axis in wanted])


def _permuted(x: Tensor, places: tuple[int, ...]) -> Tensor:
    return x if places == tuple(range(x.ndim)) else x.permute(places)


def _image(x: Tensor, axes: str | None, least_space: int = 1) -> tuple[Tensor, tuple[int, ...]]:
    """x with PyTorch's subscripts, and the way back."""
    if not least_space <= x.ndim - 2 <= 3:
        raise ValueError(f"x has the shape {tuple(x.shape)}, but needs N, C and {least_space} to 3 axes of space")
    places = _places("x", x, axes, "NC" + _space(axes or ""))
    return _permuted(x, places), inverse_of(places)


def _each(name: str, value: int | Sequence[int], x: Tensor) -> tuple[int, ...]:
    values = (value,) * (x.ndim - 2) if isinstance(value, int) else tuple(value)
    if len(values) != x.ndim - 2:
        raise ValueError(f"{name} is {value!r}; give one integer, or one for each of the {x.ndim - 2} axes of space")
    return values


def _autocast(*tensors: Tensor | None, dtype: torch.dtype | None = None) -> list[Tensor | None]:
    if not torch.is_autocast_enabled():
        return list(tensors)
    dtype = torch.get_autocast_dtype("cuda") if dtype is None else dtype
    return [t.to(dtype) if t is not None and t.is_cuda and t.dtype != torch.float64 else t for t in tensors]


def convolution(
    x: Tensor,
    filter: Tensor,
    bias: Tensor | None = None,
    *,
    axes: str | None = None,
    filter_axes: str | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["same", "valid"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Tensor:
    """`torch.nn.functional.conv2d` and its siblings. `filter_axes` has O, I and x's letters of space.

    It follows autocast, and `allow_tf32`, `benchmark` and `deterministic` of `torch.backends.cudnn`.
    """
    x, back = _image(x, axes)
    space = "DHW"[5 - x.ndim :] if axes is None else _space(axes)
    filter = _permuted(filter, _places("filter", filter, filter_axes, "OI" + space))
    stride, dilation = _each("stride", stride, x), _each("dilation", dilation, x)
    if padding == "same":
        windows = zip(x.shape[2:], filter.shape[2:], stride, dilation)  # noqa: B905  Not every PyTorch compiles `strict`.
        totals = [max((taps - 1) * gap - (extent - 1) % step, 0) for extent, taps, step, gap in windows]
        before, after = tuple([total // 2 for total in totals]), tuple([total - total // 2 for total in totals])
    else:
        before = after = _each("padding", 0 if padding == "valid" else padding, x)
    layer = layers.Convolution(stride, before, after, dilation, groups)
    return _permuted(layers.run(layer, *_autocast(x, filter, bias)), back)


def pooling(
    x: Tensor,
    window: int | Sequence[int] = 2,
    *,
    axes: str | None = None,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    mode: Literal["max", "average", "average_without_padding"] = "max",
) -> Tensor:
    """`max_pool2d`, `avg_pool2d` and their siblings. The stride is the window by default."""
    if mode not in ("max", "average", "average_without_padding"):
        raise ValueError(f"mode is {mode!r}; give 'max', 'average' or 'average_without_padding'")
    x, back = _image(x, axes)
    window = _each("window", window, x)
    stride = window if stride is None else _each("stride", stride, x)
    return _permuted(layers.run(layers.Pooling(window, stride, _each("padding", padding, x), mode), x), back)


def batch_norm(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    axes: str | None = None,
) -> Tensor:
    """`torch.nn.functional.batch_norm`, along the axis C."""
    x, back = _image(x, axes, least_space=0)
    return _permuted(
        layers.run(layers.BatchNorm(running_mean, running_var, training, momentum, eps), x, weight, bias), back
    )


def _normalised(layer: layers.LayerNorm, over: str, axes: str | None, x: Array, *parameters: Array) -> Tensor:
    if not 0 < len(over) <= x.ndim or any(t is not None and t.ndim != len(over) for t in parameters):
        raise ValueError(f"x has the shape {tuple(x.shape)}; {over!r} must name some of its axes, and all of a weight")
    places = _places("x", x, axes, "".join([axis for axis in axes or "" if axis not in over]) + over)
    return _permuted(layers.run(layer, _permuted(x, places), *parameters), inverse_of(places))


def layer_norm(
    x: Tensor,
    over: str = "C",
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    axes: str | None = None,
) -> Tensor:
    """`torch.nn.functional.layer_norm` over the named axes, which are the parameters' subscripts.

    `axes` may have any letters. Without it, `over` stands for the last axes of x.
    """
    inputs = _autocast(x, weight, bias, dtype=torch.float32)
    return _normalised(layers.LayerNorm(len(over), eps, centres=True), over, axes, *inputs)


def rms_norm(
    x: Tensor, over: str = "C", weight: Tensor | None = None, eps: float | None = None, *, axes: str | None = None
) -> Tensor:
    """`torch.nn.functional.rms_norm`, with the axes of `layer_norm`."""
    eps = torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps if eps is None else eps
    return _normalised(layers.LayerNorm(len(over), eps, centres=False), over, axes, x, weight, None)


def group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    axes: str | None = None,
) -> Tensor:
    """`torch.nn.functional.group_norm`. With a group for each channel, this is instance norm."""
    x, back = _image(x, axes, least_space=0)
    return _permuted(layers.run(layers.GroupNorm(groups, eps), *_autocast(x, weight, bias, dtype=torch.float32)), back)


def scaled_dot_product_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    scale: float | None = None,
    bias: Tensor | None = None,
    *,
    axes: str = "NHTC",
    query_lengths: Sequence[int] | Tensor | None = None,
    key_lengths: Sequence[int] | Tensor | None = None,
) -> Tensor:
    """`torch.nn.functional.scaled_dot_product_attention`. `axes` has N, H (heads), T (steps) and C (features).

    k and v may have fewer heads than q. `bias` is PyTorch's `attn_mask`, with its subscripts, and may go with `causal`.
    The lengths are the steps of each sample. Past the end of a query, the result is zero.
    """
    places = _places("q", q, axes, "NHTC")
    q, k, v = [_permuted(t, _places(name, t, axes, "NHTC")) for name, t in (("q", q), ("k", k), ("v", v))]
    if bias is not None:
        bias = torch.where(bias, q.new_zeros(()), -torch.inf) if bias.dtype == torch.bool else bias
        bias = bias[(None,) * (4 - bias.ndim)].expand(-1, -1, q.shape[2], k.shape[2])
    layer = layers.Attention(causal, scale, query_lengths, key_lengths)
    return _permuted(layers.run(layer, *_autocast(q, k, v, bias)), inverse_of(places))


def _stacked(samples: Sequence[Any], axes: str, format: str, options: Mapping[str, Any]) -> Tensor:
    chosen = {name: value(samples) if callable(value) and name != "dtype" else value for name, value in options.items()}
    in_worker, made = torch.utils.data.get_worker_info() is not None, []

    def allocate(count: int) -> Tensor:
        # A worker's batch reaches the parent in shared memory, and would otherwise be copied there first.
        storage = torch.UntypedStorage._new_shared(count) if in_worker else torch.UntypedStorage(count)
        made.append(torch.empty(0, dtype=torch.uint8).set_(storage))
        return made[-1]

    batch = stack(samples, axes, format, **{"threads": torch.get_num_threads(), **chosen}, _allocate=allocate)
    result = torch.from_dlpack(batch)
    if result.is_cuda or result.numel() == 0:
        return result
    return result.new_empty(0).set_(made[0].untyped_storage(), 0, result.shape, result.stride())


def collate(batch: Sequence[Any], axes: str = "HWC", format: str = "NCHW", **options: Any) -> Any:  # noqa: ANN401
    """A DataLoader's `collate_fn` that makes its images with `restride.stack`, whose options it takes.

        DataLoader(dataset, 64, collate_fn=functools.partial(collate, dtype="float16", scale=1 / 255), num_workers=4)

    An item is an image, or a tuple or dict whose first entry is one. The other entries go to the default collate. An
    option may be a function of the list of images, such as one that draws where each window starts.
    """
    item, others = batch[0], torch.utils.data.default_collate
    if isinstance(item, Mapping):
        columns = {key: [entry[key] for entry in batch] for key in item}
        first = next(iter(columns))
        return {key: _stacked(c, axes, format, options) if key == first else others(c) for key, c in columns.items()}
    if isinstance(item, tuple | list):
        images, *rest = zip(*batch, strict=True)
        entries = [_stacked(images, axes, format, options), *map(others, rest)]
        return type(item)(*entries) if hasattr(item, "_fields") else entries
    return _stacked(batch, axes, format, options)
