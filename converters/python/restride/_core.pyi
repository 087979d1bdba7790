from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Any, Protocol, SupportsFloat, SupportsIndex, TypeAlias, final, overload

__version__: str
VERSIONED_DLPACK: bool

class _Array(Protocol):
    def tolist(self) -> Any: ...  # noqa: ANN401

_PerChannel: TypeAlias = SupportsFloat | Sequence[SupportsFloat] | _Array
_Key: TypeAlias = SupportsIndex | slice | EllipsisType

@final
class Tensor:
    @property
    def axes(self) -> str: ...
    @property
    def order(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def block(self) -> tuple[str, int] | None: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def dtype(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def writable(self) -> bool: ...
    def data_ptr(self) -> int: ...
    def is_dense(self, format: str) -> bool: ...
    def view(self, axes: str) -> Tensor: ...
    def rename(self, axes: str) -> Tensor: ...
    def slice(self, axis: str, start: int | None = None, stop: int | None = None, step: int = 1) -> Tensor: ...
    def flip(self, axis: str) -> Tensor: ...
    def split(self, axis: str, parts: str, extents: Sequence[int]) -> Tensor: ...
    def merge(self, parts: str, axis: str) -> Tensor: ...
    def broadcast(self, axis: str, extent: int) -> Tensor: ...
    def add_axis(self, axis: str, position: int = 0) -> Tensor: ...
    def drop_axis(self, axis: str) -> Tensor: ...
    def storage(self) -> Tensor: ...
    def as_blocked(self, axis: str, extent: int | None = None) -> Tensor: ...
    def as_read_only(self) -> Tensor: ...
    def to(
        self,
        format: str,
        *,
        copy: bool | None = None,
        device: object = None,
        stream: object = None,
        threads: int = 0,
        dtype: object = None,
        scale: SupportsFloat | None = None,
        mean: _PerChannel | None = None,
        std: _PerChannel | None = None,
        inverse: bool = False,
        pad: Mapping[str, int | tuple[int, int]] | None = None,
        fill: float = 0,
    ) -> Tensor: ...
    def copy_to(
        self,
        destination: Tensor,
        *,
        stream: object = None,
        threads: int = 0,
        dtype: object = None,
        scale: SupportsFloat | None = None,
        mean: _PerChannel | None = None,
        std: _PerChannel | None = None,
        inverse: bool = False,
        pad: Mapping[str, int | tuple[int, int]] | None = None,
        fill: float = 0,
    ) -> None: ...
    def synchronize(self) -> None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, key: _Key | tuple[_Key, ...]) -> Tensor: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...  # noqa: ANN401
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any: ...  # noqa: ANN401
    def __buffer__(self, flags: int, /) -> memoryview: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...

@final
class Explanation:
    @property
    def copies(self) -> bool: ...
    @property
    def reason(self) -> str: ...
    @property
    def kernel(self) -> str: ...

def wrap(array: object, axes: str, *, stream: object = None, extent: int | None = None) -> Tensor: ...
def empty(
    format: str, shape: Sequence[int], dtype: object, *, device: object = "cpu", stream: object = None
) -> Tensor: ...
def trim_memory(device: object = "cuda") -> None: ...
def shares_memory(a: Tensor, b: Tensor) -> bool: ...
@overload
def explain(
    source: Tensor,
    target: str,
    *,
    copy: bool | None = None,
    device: object = None,
    dtype: object = None,
    scale: SupportsFloat | None = None,
    mean: _PerChannel | None = None,
    std: _PerChannel | None = None,
    inverse: bool = False,
    pad: Mapping[str, int | tuple[int, int]] | None = None,
    fill: float = 0,
) -> Explanation: ...
@overload
def explain(
    source: Tensor,
    target: Tensor,
    *,
    dtype: object = None,
    scale: SupportsFloat | None = None,
    mean: _PerChannel | None = None,
    std: _PerChannel | None = None,
    inverse: bool = False,
    pad: Mapping[str, int | tuple[int, int]] | None = None,
    fill: float = 0,
) -> Explanation: ...

@final
class Rearrangement:
    def __init__(self, pattern: str, sizes: Mapping[str, int], shape: Sequence[int], /) -> None: ...
    def parts(self) -> list[int]: ...
    def order(self) -> list[int]: ...
    def shape(self) -> list[int]: ...
    def inverse(self) -> Rearrangement: ...
    def strides_to_copy(self, strides: Sequence[int], /) -> list[int] | None: ...

def spell_sides(pattern: str, sized: Sequence[str], rank: int, /) -> tuple[list[list[str]], list[list[str]]]: ...
def copy_strided(
    addresses: tuple[int, int],
    shape: Sequence[int],
    read: Sequence[int],
    written: Sequence[int],
    types: tuple[str, ...],
    gpu: int,
    stream: int,
    threads: int,
    /,
) -> bool: ...
def stack(
    samples: object,
    axes: str,
    format: str,
    window: tuple[object, ...],
    values: tuple[object, ...],
    place: tuple[object, ...],
) -> Tensor: ...
