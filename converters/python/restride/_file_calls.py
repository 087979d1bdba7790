"""The calls on files, each a thin caller of its namesake in restride/files.hpp."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, SupportsFloat

from restride._core import Tensor
from restride._file_support import Path, Progress, as_list, encode_path, reading, require_files, warn


class FileReport(NamedTuple):
    """What `convert_file` did. The dicts give each array's shape in the output; the array of a .npy is called ""."""

    skipped: bool
    converted: dict[str, tuple[int, ...]]
    carried: dict[str, tuple[int, ...]]
    warnings: list[str]


def convert_file(
    input: Path,
    output: Path,
    *,
    source: str | None = None,
    target: str | None = None,
    select: str | Iterable[str] = (),
    rules: str | Iterable[str] = (),
    dtype: object = None,
    scale: SupportsFloat | None = None,
    mean: object = None,
    std: object = None,
    inverse: bool = False,
    pad: Mapping[str, int] | None = None,
    force: bool = False,
    skip_existing: bool = False,
    verify: bool = False,
    dry_run: bool = False,
    memory: int | str = "256M",
    device: object = "cpu",
    threads: int = 0,
    input_format: str | None = None,
    input_dtype: object = None,
    shape: Sequence[int] | None = None,
    offset: int | None = None,
    progress: Progress | None = None,
) -> FileReport:
    """Rewrites one file in another layout or file format, which the extension of `output` chooses.

    The keywords are the flags of `restride convert`; `source` is --from and `target` is --to. `dtype` to `pad` are
    given as for `Tensor.to`. Whatever happens, `output` afterwards names what it named before, or the whole new file.
    `progress(activity, done, total)` hears of the bytes, and cancels the call by raising.
    """
    require_files()
    from restride import _files

    skipped, arrays, warnings = _files.convert(
        encode_path(input),
        encode_path(output),
        source,
        target,
        as_list(select),
        as_list(rules),
        reading(input_format, input_dtype, shape, offset),
        bool(force),
        bool(skip_existing),
        bool(verify),
        bool(dry_run),
        str(memory),
        str(device),
        threads,
        (dtype, scale, mean, std, bool(inverse), pad),
        progress,
    )
    warn(warnings)
    converted = {name: tuple(extents) for name, extents, picked in arrays if picked}
    carried = {name: tuple(extents) for name, extents, picked in arrays if not picked}
    return FileReport(skipped, converted, carried, warnings)


def load(
    path: Path,
    axes: str | Mapping[str, str] | None = None,
    *,
    select: str | Iterable[str] = (),
    device: object = "cpu",
    input_format: str | None = None,
    input_dtype: object = None,
    shape: Sequence[int] | None = None,
    offset: int | None = None,
    progress: Progress | None = None,
) -> Any:  # noqa: ANN401
    """Reads a file into memory on `device`: a Tensor if its format holds one array, and otherwise a dict by name.

    `axes` names those of every array of that rank, or maps globs to axes. Other arrays get the axes that the file
    records, or else the placeholders P, Q, R, ... `select` has globs for the arrays to read. Blocked axes are
    written like `NCHW[C4]:C=3`, with the true extent.
    """
    require_files()
    from restride import _files

    declared = [("*", axes)] if isinstance(axes, str) else list(dict(axes or {}).items())
    described = reading(input_format, input_dtype, shape, offset)
    tensors, warnings = _files.load(encode_path(path), declared, as_list(select), str(device), described, progress)
    warn(warnings)
    return tensors[""] if list(tensors) == [""] else tensors


def save(
    path: Path, tensors: Tensor | Mapping[str, Tensor], *, force: bool = False, progress: Progress | None = None
) -> None:
    """Writes a tensor, or a dict of them, in the format that the extension of `path` chooses.

    Each is stored row-major in its own axes, which safetensors and HDF5 record. The file appears whole or not at all,
    and replaces an existing one only under `force`.
    """
    items = list(tensors.items()) if isinstance(tensors, Mapping) else [("data", tensors)]
    for name, tensor in items:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"save: {name!r} is a {type(tensor).__name__}; name its axes with restride.wrap first")
        if not isinstance(name, str) or not name:
            raise ValueError(f"save: {name!r} is no name for a tensor; use a string that is not empty")
    require_files()
    from restride import _files

    warn(_files.save(encode_path(path), items, bool(force), progress))


class ArrayHeader(NamedTuple):
    """One array, as its file states it. `layout`, `dimensions` and `immovable` are empty where they do not apply."""

    shape: tuple[int, ...]
    dtype: str
    descr: str
    big_endian: bool
    order: str
    bytes: int
    layout: str
    dimensions: tuple[str, ...]
    attributes: dict[str, Any]
    immovable: str


class FileHeader(NamedTuple):
    """What `inspect` found. The array of a .npy is called ""."""

    format: str
    version: str
    bytes: int
    arrays: dict[str, ArrayHeader]
    attributes: dict[str, Any]
    writer: str
    also_holds: list[str]
    warnings: list[str]


def inspect(
    path: Path,
    *,
    attributes: bool = False,
    input_format: str | None = None,
    input_dtype: object = None,
    shape: Sequence[int] | None = None,
    offset: int | None = None,
) -> FileHeader:
    """Describes a file's arrays from its headers, as `restride inspect` does, and reads no element.

    With `attributes`, it also reads those of the file and of each array. One that is no text or number is None.
    """
    require_files()
    from restride import _files

    file = FileHeader(
        *_files.inspect(encode_path(path), bool(attributes), reading(input_format, input_dtype, shape, offset))
    )
    return file._replace(arrays={name: ArrayHeader(*fields) for name, fields in file.arrays.items()})
