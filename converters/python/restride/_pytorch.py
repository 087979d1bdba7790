"""`rearrange` and `contiguous` for PyTorch.

The kernels take large plain tensors in eager mode. All else is left to PyTorch's own operations, which every compiler,
tracer and transform understands, and which Inductor can fuse into their neighbours.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from restride import _core, _steps
from restride._steps import LEAST_ON_GPU, LEAST_ON_HOST, Steps

stack = torch.stack

_PLAIN = (Tensor, torch.nn.Parameter)
_is_tracing, _is_transforming = torch._C._is_tracing, torch._C._are_functorch_transforms_active


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _sides(pattern: str, sized: tuple[str, ...], rank: int) -> tuple[_steps.Side, _steps.Side]:
    return _steps.sides(pattern, sized, rank)


def is_eager(x: Tensor) -> bool:
    """Whether its values lie in memory as they are, and nothing but reverse-mode autograd is watching."""
    if is_dynamo_compiling() or type(x) not in _PLAIN:
        return False
    if _is_tracing() or _is_transforming() or forward_ad._current_level >= 0 or torch._C._len_torch_dispatch_stack():
        return False
    if x.layout is not torch.strided or x.is_nested or x.is_quantized or x.is_conj() or x.is_neg():
        return False
    return bool(torch._C._has_storage(x) and x.data_ptr() != 0)


def _kernel_wins(x: Tensor) -> bool:
    if is_dynamo_compiling() or type(x) not in _PLAIN or x.nbytes < LEAST_ON_HOST:
        return False
    count = x.nbytes // x.itemsize  # A trace would record `numel`.
    return bool(
        count >= LEAST_ON_GPU and not torch.version.hip if x.is_cuda else count >= LEAST_ON_HOST and x.is_cpu
    ) and is_eager(x)


def _copy(x: Tensor, result: Tensor, shape: Sequence[int], read: Sequence[int], written: Sequence[int]) -> bool:
    types = (f"opaque{x.itemsize}",) * 2 if x.dtype is result.dtype else (_name(x.dtype), _name(result.dtype))
    gpu = x.get_device()
    stream, threads = (0, torch.get_num_threads()) if gpu < 0 else (torch._C._cuda_getCurrentRawStream(gpu), 0)
    return _core.copy_strided((x.data_ptr(), result.data_ptr()), shape, read, written, types, gpu, stream, threads)


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _merged(x: Tensor, steps: Steps, merge: _steps.Merge, read: Sequence[int]) -> Tensor:
    result = x.new_empty(merge.shape)
    return result if _copy(x, result, merge.parts, read, merge.written) else result.copy_(_follow(x, steps))


def _dense(x: Tensor, strides: Sequence[int], dtype: torch.dtype) -> Tensor:
    result = x.new_empty_strided(x.shape, strides, dtype=dtype)
    return result if _copy(x, result, x.shape, x.stride(), strides) else result.copy_(x)


class _Merged(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, x: Tensor, steps: Steps, merge: _steps.Merge, read: Sequence[int]) -> Tensor:  # noqa: ANN401
        ctx.merge = merge
        return _merged(x, steps, merge, read)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:  # noqa: ANN401
        return _rearranged(gradient, ctx.merge.inverse), None, None, None


class _Dense(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, x: Tensor, strides: Sequence[int], dtype: torch.dtype) -> Tensor:  # noqa: ANN401
        ctx.dtype = x.dtype
        return _dense(x, strides, dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # noqa: ANN401
        return gradient.to(ctx.dtype), None, None


def _follow(x: Tensor, steps: Steps) -> Tensor:
    parts, order, shape, _ = steps
    x = x if parts is None else x.reshape(parts)
    x = x if order is None else x.permute(order)
    return x if shape is None else x.reshape(shape)


def _rearranged(x: Tensor, steps: Steps) -> Tensor:
    merge = steps.merge
    if merge is not None and _kernel_wins(x) and (read := merge.plan.strides_to_copy(x.stride())):
        return (_Merged.apply if x.requires_grad else _merged)(x, steps, merge, read)
    return _follow(x, steps)


def rearrange(x: Tensor, pattern: str, sizes: Mapping[str, int]) -> Tensor:
    traced = not is_dynamo_compiling() and _is_tracing()
    if not is_dynamo_compiling() and not traced:
        try:
            steps = _steps.fitted(pattern, x.shape, **sizes)
        except TypeError:
            pass
        else:
            return _rearranged(x, steps)
    return _follow(x, _steps.symbolic(_sides(pattern, tuple(sizes), x.ndim), x.shape, sizes, checked=not traced))


def contiguous(x: Tensor, order: object, dtype: object) -> Tensor:
    wins = _kernel_wins(x)
    if not wins and order == "C" and dtype is None:
        return x.contiguous()
    target = x.dtype if dtype is None else getattr(torch, dtype, dtype) if isinstance(dtype, str) else dtype
    if not isinstance(target, torch.dtype):
        raise TypeError(f"contiguous: dtype is {dtype!r}; give a type of PyTorch, or its name")
    axes = _steps.memory_order(order, x.ndim)
    if not wins and order == "channels_last" and x.ndim == 4 and not is_dynamo_compiling() and not _is_transforming():
        last = torch.channels_last
        return x.contiguous(memory_format=last) if target == x.dtype else x.to(target, memory_format=last)
    view = x if order == "C" else x.permute(axes)
    if view.is_contiguous():
        if target == x.dtype:
            return x
    elif wins and (target is x.dtype or _steps.casts_alike(_name(x.dtype), _name(target))):
        return (_Dense.apply if x.requires_grad else _dense)(x, _steps.dense_strides(x.shape, axes), target)
    result = view.contiguous() if target == x.dtype else view.to(target, memory_format=torch.contiguous_format)
    return result if order == "C" else result.permute(_steps.inverse_of(axes))


def refuse_if_traced(x: Tensor) -> None:
    """A trace would keep what restride makes of x as a constant. That is right only if no input leads to x."""
    waiting, seen = [torch._C._get_value_trace(x)], set()
    while waiting:
        value = waiting.pop()
        if value.node().kind() == "prim::Param" and value.type().kind() != "ClassType":
            raise RuntimeError(
                "wrap: a trace cannot record restride's calls on a Tensor, and would keep their result as a constant; "
                "use restride.rearrange, restride.contiguous or restride.torch"
            )
        if value.unique() not in seen:
            seen.add(value.unique())
            waiting.extend(value.node().inputs())
