"""`rearrange` and `contiguous` for the libraries with NumPy's methods: NumPy itself, CuPy and JAX."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from restride import _core, _steps
from restride._steps import Array


class Jax:
    """Its arrays have no strides, and XLA fuses a transposition into its neighbours, so it does all the work itself."""

    def __init__(self, module: ModuleType) -> None:
        self.module, self.stack = module, module.stack

    def merged(self, x: Array, merge: _steps.Merge) -> Array | None:
        return None

    def rearrange(self, x: Array, pattern: str, sizes: Mapping[str, int]) -> Array:
        try:
            parts, order, shape, merge = _steps.fitted(pattern, x.shape, **sizes)
        except TypeError:
            parts, order, shape, merge = _steps.symbolic(_steps.sides(pattern, tuple(sizes), x.ndim), x.shape, sizes)
        if merge is not None and (result := self.merged(x, merge)) is not None:
            return result
        x = x if parts is None else x.reshape(parts)
        x = x if order is None else x.transpose(order)
        return x if shape is None else x.reshape(shape)

    def contiguous(self, x: Array, order: object, dtype: object) -> Array:
        _steps.memory_order(order, x.ndim)
        return x if dtype is None else x.astype(dtype)


class NumPy(Jax):
    least = _steps.LEAST_ON_HOST

    def kernel_takes(self, x: Array) -> bool:
        """A subclass may hold more than its elements."""
        if x.size < self.least or type(x).__name__ not in {"ndarray", "memmap"} or x.dtype.hasobject:
            return False
        return bool(x.itemsize) and not any(stride % x.itemsize for stride in x.strides)

    def copy(self, x: Array, shape: Sequence[int], dtype: object, *how: Any) -> Array | None:  # noqa: ANN401
        result = self.module.empty(shape, dtype)
        return result if _core.copy_strided((x.ctypes.data, result.ctypes.data), *how, -1, 0, 0) else None  # type: ignore[call-arg]

    def merged(self, x: Array, merge: _steps.Merge) -> Array | None:
        read = self.kernel_takes(x) and merge.plan.strides_to_copy([stride // x.itemsize for stride in x.strides])
        if not read:
            return None
        return self.copy(x, merge.shape, x.dtype, merge.parts, read, merge.written, (f"opaque{x.itemsize}",) * 2)

    def contiguous(self, x: Array, order: object, dtype: object) -> Array:
        axes = _steps.memory_order(order, x.ndim)
        view = x if order == "C" else x.transpose(axes)
        target = x.dtype if dtype is None else self.module.dtype(dtype)
        if view.flags.c_contiguous and target == x.dtype:
            return x
        result = None
        if self.kernel_takes(x) and not view.flags.c_contiguous:
            keeps = target == x.dtype
            types = (f"opaque{x.itemsize}",) * 2 if keeps else (x.dtype.name, target.name)
            if keeps or (x.dtype.isnative and target.isnative and _steps.casts_alike(*types)):
                read = [stride // x.itemsize for stride in view.strides]
                written = _steps.dense_strides(view.shape, range(x.ndim))
                result = self.copy(view, view.shape, target, view.shape, read, written, types)
        result = view.astype(target, order="C") if result is None else result
        return result if order == "C" else result.transpose(_steps.inverse_of(axes))


class CuPy(NumPy):
    least = _steps.LEAST_ON_GPU

    def copy(self, x: Array, shape: Sequence[int], dtype: object, *how: Any) -> Array | None:  # noqa: ANN401
        with x.device as device:
            result, stream = self.module.empty(shape, dtype), self.module.cuda.get_current_stream().ptr
            return result if _core.copy_strided((x.data.ptr, result.data.ptr), *how, device.id, stream, 0) else None  # type: ignore[call-arg]


@functools.cache
def _serving(kind: type[Jax], name: str) -> Jax:
    return kind(importlib.import_module(name))


def library_of(x: object, call: str) -> Jax:
    for kind, package, name, functions in [
        (NumPy, "numpy", "ndarray", "numpy"),
        (CuPy, "cupy", "ndarray", "cupy"),
        (Jax, "jax", "Array", "jax.numpy"),
    ]:
        if isinstance(x, getattr(sys.modules.get(package), name, ())):
            return _serving(kind, functions)
    raise TypeError(f"{call}: a {type(x).__name__} is no array of NumPy, PyTorch, JAX or CuPy")
