from collections.abc import Sequence
from typing import Any

from restride._core import Tensor
from restride._file_support import Progress

_Extents = Sequence[tuple[str, int]]
_Texts = Sequence[str]
_Reading = tuple[str, str, Sequence[int] | None, int | None]

def convert(
    input: bytes,
    output: bytes,
    source: str | None,
    target: str | None,
    select: Sequence[str],
    rules: Sequence[str],
    reading: _Reading,
    force: bool,
    skip_existing: bool,
    verify: bool,
    dry_run: bool,
    memory: str,
    device: str,
    threads: int,
    transform: tuple[object, object, object, object, bool, object],
    storing: tuple[_Extents, _Extents, str | None, int, str | None, bool],
    porting: tuple[_Texts, _Texts, _Texts, _Texts, _Texts, bytes | None, bytes | None],
    part: tuple[bytes, int, int, int] | None,
    progress: Progress | None,
    /,
) -> tuple[bool, list[tuple[str, list[int], bool, int, list[str]]], list[str], list[str]]: ...
def publish_parts(output: bytes, folder: bytes, force: bool, /) -> None: ...
def fingerprint(folder: bytes, /) -> int: ...
def plan_batch(
    inputs: Sequence[bytes], folder: bytes, extension: str, format: str, skip_existing: bool, /
) -> tuple[list[tuple[str, str]], list[str]]: ...
def load(
    path: bytes,
    axes: Sequence[tuple[str, str]],
    select: Sequence[str],
    device: str,
    reading: _Reading,
    progress: Progress | None,
    /,
) -> tuple[dict[str, Tensor], list[str]]: ...
def save(
    path: bytes, tensors: Sequence[tuple[str, Tensor]], force: bool, progress: Progress | None, /
) -> list[str]: ...
def inspect(path: bytes, attributes: bool, reading: _Reading, /) -> tuple[Any, ...]: ...
