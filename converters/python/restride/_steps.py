"""What `rearrange` and `contiguous` have to do, whichever library the array is from."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from restride import _core

Array: TypeAlias = Any
Integers: TypeAlias = tuple[int, ...]
Side: TypeAlias = tuple[tuple[str, ...], ...]

# Below these counts of elements the library's own copy is the faster, because its call costs less.
# On a Hopper GPU ours costs 15 µs, in which PyTorch moves that many elements if it can read them nearly in order.
LEAST_ON_HOST, LEAST_ON_GPU = 1 << 16, 6_000_000


class Steps(NamedTuple):
    """Reshape to `parts`, permute by `order`, and reshape to `shape`. A step that is None would change nothing."""

    parts: Integers | None
    order: Integers | None
    shape: Integers | None
    merge: Merge | None = None


class Merge:
    """A rearrangement that may need a copy, into a row-major result."""

    def __init__(self, plan: _core.Rearrangement) -> None:
        self.plan, self.parts, self.shape = plan, plan.parts(), tuple(plan.shape())
        self.written = dense_strides(self.parts, plan.order())

    @functools.cached_property
    def inverse(self) -> Steps:
        return steps_of(self.plan.inverse(), self.shape)


def steps_of(plan: _core.Rearrangement, source: Integers) -> Steps:
    parts, order, shape = tuple(plan.parts()), tuple(plan.order()), tuple(plan.shape())
    merges = shape != tuple(parts[place] for place in order)
    return Steps(
        None if parts == source else parts,
        None if order == tuple(range(len(order))) else order,
        shape if merges else None,
        Merge(plan) if merges else None,
    )


@functools.lru_cache(maxsize=2048)
def fitted(pattern: str, shape: Integers, /, **sizes: int) -> Steps:
    """Raises TypeError for an extent that is a symbol."""
    return steps_of(_core.Rearrangement(pattern, sizes, shape), shape)


def sides(pattern: str, sized: tuple[str, ...], rank: int) -> tuple[Side, Side]:
    if not isinstance(pattern, str):
        raise TypeError(f"rearrange: the pattern is {pattern!r}; give a string such as 'b h w c -> b c h w'")
    left, right = _core.spell_sides(pattern, sized, rank)
    return tuple(map(tuple, left)), tuple(map(tuple, right))


def symbolic(rule: tuple[Side, Side], shape: Sequence[Any], sizes: Mapping[str, Any], checked: bool = True) -> Steps:
    """The steps as arithmetic on the extents, which a compiler can follow."""
    extents = {}
    for names, extent in zip(rule[0], shape):  # noqa: B905  Not every PyTorch compiles `strict`.
        given = math.prod([sizes[name] for name in names if name in sizes])
        for name in names:
            extents[name] = sizes[name] if name in sizes else extent // given
        if checked and math.prod([extents[name] for name in names]) != extent:
            raise ValueError(f"rearrange: the sizes of ({' '.join(names)}) do not fit the extent {extent}")
    left, right = ([name for names in side for name in names] for side in rule)
    return Steps(
        tuple([extents[name] for name in left]),
        tuple([left.index(name) for name in right]),
        tuple([math.prod([extents[name] for name in names]) for names in rule[1]]),
    )


def dense_strides(shape: Sequence[int], order: Iterable[int]) -> list[int]:
    """`order` lists the axes slowest first."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(list(order)):
        strides[axis], step = step, step * shape[axis]
    return strides


def memory_order(order: object, rank: int) -> Integers:
    """The axes, slowest first."""
    if order == "C":
        return tuple(range(rank))
    if order == "F":
        return tuple(range(rank - 1, -1, -1))
    if order != "channels_last":
        raise ValueError(f"contiguous: the order is {order!r}; give 'C', 'F' or 'channels_last'")
    if rank < 3:
        raise ValueError(f"contiguous: 'channels_last' needs a batch, a channel and space, but there are {rank} axes")
    return (0, *range(2, rank), 1)


def inverse_of(order: Integers) -> Integers:
    return tuple([order.index(axis) for axis in range(len(order))])


def casts_alike(source: str, target: str) -> bool:
    """Whether the kernels give the values that the libraries do. Those truncate to integers, and round twice from a
    wide type to 16 bits."""
    narrow = {"bool", "int8", "uint8", "int16", "uint16", "float16", "bfloat16", "float32"}
    if target in {"float16", "bfloat16"}:
        return source in narrow
    return target in {"float32", "float64"} and source in {*narrow, "int32", "uint32", "int64", "uint64", "float64"}
