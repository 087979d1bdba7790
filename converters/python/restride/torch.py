"""Differentiable layers for PyTorch tensors whose axes come in any order, and lie in memory in any order.

`axes` names x's subscripts: N, C and one to three of space. By default they are in PyTorch's order. The result is a new
tensor with the same subscripts. An option that has a value for each axis of space lists them in the order D, H, W, or
for other letters as they stand in `axes`. Letters that do not fit the tensor raise `ValueError`.

In eager mode on a GPU, the layers and their gradients run `restride.cudnn` on PyTorch's current stream, and the result
lies in memory as x does. On the CPU, for a second derivative, and under a compiler, a trace or a transform, they are
PyTorch's own operations.

The examples assume `import numpy as np`, `import torch` and `import restride.torch`.

Example:

    >>> x, weight = torch.ones(2, 6, 8, 3), torch.ones(5, 3, 3, 3, requires_grad=True)
    >>> y = restride.torch.convolution(x, weight, axes="NHWC", padding=1)
    >>> y.sum().backward()
    >>> y.shape, weight.grad.shape
    (torch.Size([2, 6, 8, 5]), torch.Size([5, 3, 3, 3]))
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
    """`torch.nn.functional.conv1d`, `conv2d` or `conv3d`, on named axes.

    - `bias`: one value for each channel of the result.
    - `axes`: the subscripts of x and of the result, such as `"NHWC"`. By default they are PyTorch's.
    - `filter_axes`: those of the filter: O, I and x's letters of space, such as `"HWIO"`. By default, PyTorch's.
    - `stride`, `dilation`: one integer, or one for each axis of space in the order D, H, W.
    - `padding`: the same, for zeros at both ends. `"valid"` is none, and `"same"` gives `ceil(extent / stride)`
      positions, with any stride.
    - `groups`: as many as x has channels make it depthwise.

    It follows autocast, and `allow_tf32`, `benchmark` and `deterministic` of `torch.backends.cudnn`.

    Example:

        >>> x, kernel = torch.ones(2, 6, 8, 3), torch.ones(3, 3, 3, 5)  # As Keras stores them.
        >>> y = restride.torch.convolution(x, kernel, axes="NHWC", filter_axes="HWIO", stride=2, padding="same")
        >>> y.shape, y[0, 0, :, 0].round().tolist()
        (torch.Size([2, 3, 4, 5]), [27.0, 27.0, 27.0, 18.0])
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
    """`max_pool2d`, `avg_pool2d` and their siblings in `torch.nn.functional`, on named axes.

    - `window`, `stride`, `padding`: one integer, or one for each axis of space in the order D, H, W. By default the
      stride is the window.
    - `axes`: the subscripts of x and of the result. By default they are PyTorch's.
    - `mode`: `"max"`, `"average"`, which counts the padding as zeros, or `"average_without_padding"`.

    Example:

        >>> x = torch.arange(12.0).reshape(1, 6, 2)
        >>> restride.torch.pooling(x, 2, axes="NWC").tolist()
        [[[2.0, 3.0], [6.0, 7.0], [10.0, 11.0]]]
    """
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
    """`torch.nn.functional.batch_norm`, along the axis C of `axes`. The other arguments are that function's.

    With `training`, it normalises by the batch's statistics, and updates `running_mean` and `running_var` in place
    unless they are None. PyTorch's own kernel runs if the parameters have 16 bits, or if a call that is not training
    needs a gradient.

    Example:

        >>> x = torch.tensor([[1.0, 3.0], [10.0, 30.0], [-6.0, -2.0]])
        >>> mean, variance = torch.zeros(3), torch.ones(3)
        >>> restride.torch.batch_norm(x, mean, variance, training=True, momentum=0.5, axes="CN").round().tolist()
        [[-1.0, 1.0], [-1.0, 1.0], [-1.0, 1.0]]
        >>> mean.tolist()
        [1.0, 10.0, -2.0]
    """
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
    """`torch.nn.functional.layer_norm` over any axes, which need not be the last.

    - `over`: the letters of the axes to normalise. They are also the subscripts of `weight` and `bias`.
    - `eps`: is added to the variance.
    - `axes`: the subscripts of x, with any letters. Without it, `over` stands for the last axes of x.

    Under autocast it runs in float32.

    Example:

        >>> x = torch.tensor([[1.0, 20.0, 5.0], [3.0, 10.0, 9.0]])
        >>> restride.torch.layer_norm(x, "C", axes="CT").round().tolist()
        [[-1.0, 1.0, -1.0], [1.0, -1.0, 1.0]]
    """
    inputs = _autocast(x, weight, bias, dtype=torch.float32)
    return _normalised(layers.LayerNorm(len(over), eps, centres=True), over, axes, *inputs)


def rms_norm(
    x: Tensor, over: str = "C", weight: Tensor | None = None, eps: float | None = None, *, axes: str | None = None
) -> Tensor:
    """`torch.nn.functional.rms_norm` over any axes: `weight * x / sqrt(mean(x * x) + eps)`.

    `over` and `axes` are as in `layer_norm`. By default `eps` is the machine epsilon of float32, or of float64 for that
    type.

    Example:

        >>> x = torch.tensor([[2.0, -5.0, 7.0], [2.0, 5.0, -7.0]])
        >>> restride.torch.rms_norm(x, "C", torch.tensor([1.0, 10.0]), axes="CT").round().tolist()
        [[1.0, -1.0, 1.0], [10.0, 10.0, -10.0]]
    """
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
    """`torch.nn.functional.group_norm`, along the axis C of `axes`.

    Each sample is normalised over space and over each of `groups` runs of channels. With a group for each channel, this
    is instance norm. `weight` and `bias` have one value for each channel. Under autocast it runs in float32.

    Example:

        >>> x = torch.tensor([[[1.0, 3.0, 50.0, 10.0]] * 3])
        >>> restride.torch.group_norm(x, 2, axes="NWC")[0, 0].round().tolist()
        [-1.0, 1.0, 1.0, -1.0]
    """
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
    """`torch.nn.functional.scaled_dot_product_attention`, on named axes and with a length for each sample.

    - `q`, `k`, `v`: k and v may have fewer heads than q. Neighbouring heads of q then share one.
    - `causal`: query step t sees no key after step t.
    - `scale`: multiplies the scores. By default it is one over the root of the features of q.
    - `bias`: PyTorch's `attn_mask`, with PyTorch's subscripts. It may go with `causal`.
    - `axes`: the subscripts of q, k, v and the result: N (samples), H (heads), T (steps) and C (features).
    - `query_lengths`, `key_lengths`: the steps of each sample. Past the end of a query, the result is zero.

    Whatever `restride.cudnn.scaled_dot_product_attention` cannot do, such as float32, runs on PyTorch's kernels.

    Example:

        >>> q = k = torch.zeros(2, 3, 4, 8)  # Equal scores, so each step averages the values that it sees.
        >>> v = torch.tensor([1.0, 3.0, 5.0]).reshape(1, 3, 1, 1).repeat(2, 1, 4, 8)
        >>> y = restride.torch.scaled_dot_product_attention(q, k, v, causal=True, axes="NTHC", query_lengths=[3, 2])
        >>> y[:, :, 0, 0].round().tolist()
        [[1.0, 2.0, 3.0], [1.0, 2.0, 0.0]]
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
    """A DataLoader's `collate_fn` that makes the batch of images in one pass, with `restride.stack`.

    - `batch`: the items. Each is an image, or a tuple or dict whose first entry is one. The other entries go to
      PyTorch's default collate.
    - `axes`, `format`: those of one image, and of the batch.
    - `options`: those of `restride.stack`. Each may also be a function of the list of images, such as one that draws
      where each window starts.

    The images become one new `torch.Tensor`. In a worker it is written straight into shared memory, which saves a copy
    on the way to the parent.

    Example:

        >>> import functools
        >>> dataset = [(np.zeros((height, 5, 3), "uint8"), label) for height, label in [(6, 7), (4, 9)]]
        >>> collate = functools.partial(restride.torch.collate, size={"H": 4}, dtype="float16", scale=1 / 255)
        >>> images, labels = next(iter(torch.utils.data.DataLoader(dataset, 2, collate_fn=collate)))
        >>> images.shape, images.dtype, labels.tolist()
        (torch.Size([2, 3, 4, 5]), torch.float16, [7, 9])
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
