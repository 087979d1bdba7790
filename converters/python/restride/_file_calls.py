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
    """What `convert_file` did, as a named tuple. The array of a format that holds only one is called `""`.

    - `skipped`: whether the output existed under `skip_existing`. The rest is then empty.
    - `converted`: the shape in the output of each array that was converted, by name.
    - `carried`: the same for the arrays that were carried over as they were.
    - `warnings`: the text of each `FileWarning`.

    Three more attributes are not items of the tuple:

    - `scratch_bytes`: the disk space that the largest temporary copy takes.
    - `sources`: for each array of the output, the names of the input's arrays that it came from.
    - `dropped`: the names of the arrays that were left out.

    Example:

        >>> np.savez("in.npz", x=np.zeros((4, 5, 3)), notes=np.zeros(2))
        >>> steps = {"drop": "notes", "rename": {"x": "image"}}
        >>> report = restride.convert_file("in.npz", "out.npz", source="HWC", target="CHW", **steps)
        >>> report.converted, report.sources, report.dropped
        ({'image': (3, 4, 5)}, {'image': ('x',)}, ('notes',))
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
    """Rewrites the file `input` as `output`, whose extension chooses its file format. Returns a `FileReport`.

    The file may be larger than memory. Whatever happens, `output` afterwards names what it named before, or the whole
    new file. The call has finished on return. It releases the GIL, and Ctrl-C ends it. The keywords are the flags of
    `restride convert`, with `source` for `--from` and `target` for `--to`.

    Layout and values:

    - `source`: the axes of the input, as letters or as a list of names of dimensions. By default, those that it
      records.
    - `target`: the output's format, or a list of names of dimensions. By default, the same axes, row-major.
    - `select`: names or globs of the arrays to convert. The others are carried over.
    - `rules`: texts such as `"conv*.weight=OIHW->HWIO"`. An array takes the first that fits its name and rank.
    - `dtype`, `scale`, `mean`, `std`, `inverse`, `pad`: as in `Tensor.to`, except that `pad` only adds zeros at the
      end.

    How the output is stored, which by default follows the input:

    - `chunks`, `shards`: extents such as `{"time": -1, "lat": 32}`, or one for each axis. -1 is the whole axis.
    - `compress`: `"none"`, `"gzip"`, `"zstd"` or `"blosc"`, with an optional level, as in `"zstd:3"`.
    - `zarr_format`: 2 or 3.
    - `pack`: an integer type in which to store floats, with CF's `scale_factor` and `add_offset`. `unpack` undoes that.

    Porting a checkpoint. The steps run in the order `drop`, `rules`, `split`, `join` and `add`, `rename`, `like`:

    - `drop`: names or globs of the arrays to leave out.
    - `split`, `join`, `add`, `rename`: texts such as `"*.qkv=*.q,*.k,*.v"` and `"model.*=*"`, or their two sides as a
      dict or as pairs. `split` and `join` work along the first axis, and `add` sums arrays.
    - `like`: a file whose names and shapes the output must have. Otherwise nothing is written.
    - `recipe`: a TOML file of such steps, which come before those given here.

    Running it:

    - `force`, `skip_existing`: replace an output that exists, or do nothing. With neither, it raises `FileExistsError`.
    - `verify`: reread the output against the input before it gets its name.
    - `dry_run`: check and report, but write nothing.
    - `memory`: the bytes for all buffers and caches, from 1 MiB up, as a number or a text such as `"2G"`.
    - `device`, `threads`: where the elements are rearranged, and on how many threads.
    - `input_format`, `input_dtype`, `shape`, `offset`: describe a file without a header. One extent may be -1, and
      `offset` counts the bytes before the data.
    - `progress`: is called with `(activity, done, total)`, in bytes, up to 20 times a second. It cancels by raising.

    Raises `OSError` or a subclass, with the system's `errno`, if a file cannot be read or written, and `ValueError` for
    a bad argument or file. The first call on files loads the formats' libraries, and raises `ImportError` if one is
    missing. What is left out or changed unexpectedly gets a `FileWarning`.

    Example:

        >>> np.savez("train.npz", images=np.zeros((6, 4, 5, 3), "uint8"), labels=np.arange(6))
        >>> report = restride.convert_file("train.npz", "planar.npz", source="NHWC", target="NCHW")
        >>> report.converted, report.carried
        ({'images': (6, 3, 4, 5)}, {'labels': (6,)})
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
    """Reads a file into memory: a `Tensor` if its format holds one array, and otherwise a dict of them by name.

    The tensors own their memory and are complete on return, also on a GPU. They keep the file's order in memory, and
    get this machine's byte order. Dates, strings and records load as opaque bytes, with a `FileWarning`.

    - `axes`: letters such as `"NHWC"`, for every array of that rank, or a dict from globs to letters. Blocked axes are
      written with their true extent, as in `"NCHW[C4]:C=3"`. Axes that contradict the file's record are refused. Other
      arrays get the axes that the file records or names by letters, or else the placeholders P, Q, R, ...
    - `select`: names or globs of the arrays to read. By default it reads all.
    - `device`: where the tensors go. Here a bare `"cuda"` is the current GPU.
    - `input_format`, `input_dtype`, `shape`, `offset`, `progress`: as in `convert_file`, whose errors it also has.

    Example:

        >>> np.savez("train.npz", images=np.zeros((6, 4, 5, 3), "uint8"), labels=np.arange(6))
        >>> tensors = restride.load("train.npz", "NHWC")
        >>> tensors["images"]
        <restride.Tensor NHWC (6, 4, 5, 3) uint8 on cpu>
        >>> tensors["labels"].axes
        'P'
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
    """Writes a `Tensor`, or a dict of them by name, in the file format that the extension of `path` chooses.

    Each is stored row-major in its own axes, which formats such as safetensors and HDF5 record. A tensor may have any
    strides and device, and no whole copy of it is made. In a format that needs names, a single one is called `data`.

    The file appears whole or not at all, and is complete on return. If it exists, the call raises `FileExistsError`
    unless `force` is set. `progress` and the other errors are as in `convert_file`.

    Example:

        >>> image = restride.wrap(np.zeros((4, 5, 3), "uint8"), "HWC")
        >>> restride.save("planar.safetensors", {"image": image.view("CHW")})
        >>> restride.load("planar.safetensors")["image"]
        <restride.Tensor CHW (3, 4, 5) uint8 on cpu>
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
    """One array as its file states it, in `FileHeader.arrays`. Fields that do not apply are empty.

    - `shape`: the extents.
    - `dtype`: the type's name, such as `"float32"`, `"datetime64[ns]"` or `"record"`.
    - `descr`: NumPy's whole description of the type, as a Python literal.
    - `big_endian`: whether the elements are stored so.
    - `order`: `"C"` for row-major, or `"F"` for column-major.
    - `bytes`: the size of the elements, uncompressed.
    - `layout`: the axes that the file records, such as `"NCHW"`.
    - `dimensions`: a name for each axis.
    - `attributes`: the array's attributes, if `inspect` was asked for them.
    - `immovable`: why the array cannot be rearranged, such as that its elements vary in length.
    - `chunks`, `shards`: their extents, by axis.
    - `codecs`: in the order of encoding, such as `("shuffle", "gzip:4")`.

    Example:

        >>> np.save("grid.npy", np.zeros((3, 5), "float32", order="F"))
        >>> array = restride.inspect("grid.npy").arrays[""]
        >>> array.shape, array.dtype, array.order, array.bytes
        ((3, 5), 'float32', 'F', 60)
    """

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
    """What `inspect` found in a file, as a named tuple.

    - `format`, `version`: the file format's name, and its version if it has one.
    - `bytes`: the size of the file.
    - `arrays`: an `ArrayHeader` for each array, by name. The array of a format that holds only one is called `""`.
    - `attributes`: the file's own attributes, if `inspect` was asked for them.
    - `writer`: `"Julia"` or `"MATLAB"` if such a program wrote the file, and so sees every shape reversed.
    - `also_holds`: what only an output of the same format would keep, such as metadata.
    - `warnings`: texts about anything unexpected in the file.

    Example:

        >>> np.savez("train.npz", images=np.zeros((6, 4, 5, 3), "uint8"), labels=np.arange(6))
        >>> header = restride.inspect("train.npz")
        >>> header.format, list(header.arrays)
        ('npz', ['images', 'labels'])
    """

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
    """Describes a file's arrays in a `FileHeader`, as `restride inspect` does. It reads the headers, and no element.

    - `attributes`: also read those of the file and of each array. One that is neither text nor numbers, or holds over
      64 KiB, is None.
    - `input_format`, `input_dtype`, `shape`, `offset`: as in `convert_file`, whose errors it also has.

    Example:

        >>> restride.save("image.safetensors", restride.wrap(np.zeros((4, 5, 3), "uint8"), "HWC"))
        >>> array = restride.inspect("image.safetensors").arrays["data"]
        >>> array.layout, array.shape, array.dtype
        ('HWC', (4, 5, 3), 'uint8')
    """
    require_files()
    from restride import _files

    file = FileHeader(
        *_files.inspect(encode_path(path), bool(attributes), reading(input_format, input_dtype, shape, offset))
    )
    return file._replace(arrays={name: ArrayHeader(*fields) for name, fields in file.arrays.items()})
