"""The calls on files, each a thin caller of its namesake in restride/files.hpp."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType, SimpleNamespace
from typing import Any, NamedTuple, SupportsFloat

from restride._core import Tensor
from restride._file_support import (
    Extents,
    Path,
    Progress,
    Steps,
    as_axes,
    as_extents,
    as_list,
    as_steps,
    encode_path,
    reading,
    require_files,
    type_name,
    warn,
)


class _ReportFields(NamedTuple):
    skipped: bool
    converted: dict[str, tuple[int, ...]]
    carried: dict[str, tuple[int, ...]]
    warnings: list[str]


class FileReport(_ReportFields):
    """What `convert_file` did. The dicts give each array's shape in the output; the array of a .npy is called "".

    `scratch_bytes` is the disk that the largest temporary copy takes. `sources` has the input's names for each array of
    the output, and `dropped` those that were left out. These three are no items of the tuple.
    """

    scratch_bytes: int = 0
    sources: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    dropped: tuple[str, ...] = ()


def convert_file(
    input: Path,
    output: Path,
    *,
    source: str | Sequence[str] | None = None,
    target: str | Sequence[str] | None = None,
    select: str | Iterable[str] = (),
    rules: str | Iterable[str] = (),
    dtype: object = None,
    scale: SupportsFloat | None = None,
    mean: object = None,
    std: object = None,
    inverse: bool = False,
    pad: Mapping[str, int] | None = None,
    chunks: Extents | None = None,
    shards: Extents | None = None,
    compress: str | None = None,
    zarr_format: int | None = None,
    pack: object = None,
    unpack: bool = False,
    drop: str | Iterable[str] = (),
    split: Steps = (),
    join: Steps = (),
    add: Steps = (),
    rename: Steps = (),
    like: Path | None = None,
    recipe: Path | None = None,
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

    The keywords are the flags of `restride convert`; `source` is --from and `target` is --to. Either may be a list of
    the names of dimensions. `dtype` to `pad` are given as for `Tensor.to`, and `chunks` and `shards` like
    `{"time": -1, "lat": 32}`. `split` to `rename` take texts like "model.*=*", or their sides as a dict or pairs.
    Whatever happens, `output` afterwards names what it named before, or the whole new file.
    `progress(activity, done, total)` hears of the bytes, and cancels the call by raising.
    """
    report = run_conversion(locals())
    warn(report.warnings)
    return report


def run_conversion(arguments: Mapping[str, Any], part: tuple[bytes, int, int, int] | None = None) -> FileReport:
    """`convert_file` with all its `arguments`, or one `Part` of it, as the C++ engine has that."""
    require_files()
    from restride import _files

    given = SimpleNamespace(**arguments)
    pack = None if given.pack is None else type_name(given.pack)
    skipped, arrays, warnings, dropped = _files.convert(
        encode_path(given.input),
        encode_path(given.output),
        as_axes(given.source),
        as_axes(given.target),
        as_list(given.select),
        as_list(given.rules),
        reading(given.input_format, given.input_dtype, given.shape, given.offset),
        bool(given.force),
        bool(given.skip_existing),
        bool(given.verify),
        bool(given.dry_run),
        str(given.memory),
        str(given.device),
        given.threads,
        (given.dtype, given.scale, given.mean, given.std, bool(given.inverse), given.pad),
        (
            as_extents(given.chunks),
            as_extents(given.shards),
            given.compress,
            given.zarr_format or 0,
            pack,
            bool(given.unpack),
        ),
        (
            as_list(given.drop),
            as_steps(given.split),
            as_steps(given.join),
            as_steps(given.add),
            as_steps(given.rename),
            None if given.like is None else encode_path(given.like),
            None if given.recipe is None else encode_path(given.recipe),
        ),
        part,
        given.progress,
    )
    converted = {name: tuple(extents) for name, extents, picked, *_ in arrays if picked}
    carried = {name: tuple(extents) for name, extents, picked, *_ in arrays if not picked}
    report = FileReport(skipped, converted, carried, warnings)
    report.scratch_bytes = max((array[3] for array in arrays), default=0)
    report.sources = {array[0]: tuple(array[4]) for array in arrays}
    report.dropped = tuple(dropped)
    return report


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
    records or names by letters, or else the placeholders P, Q, R, ... `select` has globs for the arrays to read.
    Blocked axes are written like `NCHW[C4]:C=3`, with the true extent.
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

    items = items if isinstance(tensors, Mapping) else [("", tensors)]
    warn(_files.save(encode_path(path), items, bool(force), progress))


class ArrayHeader(NamedTuple):
    """One array, as its file states it. `layout` and all after it are empty where they do not apply."""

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
    chunks: tuple[int, ...]
    shards: tuple[int, ...]
    codecs: tuple[str, ...]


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
