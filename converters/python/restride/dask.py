"""Conversion on a Dask cluster: many files, one large store, or one large array. Install it as `restride[dask]`.

The examples assume `import numpy as np` and `import restride.dask`, and run in this process. To use a cluster, pass its
`Client` as `scheduler`, or make it the current one.

Example:

    >>> import dask.array
    >>> restride.dask.convert_array(dask.array.zeros((6, 4, 5, 3)), "NHWC", "NCHW").shape
    (6, 3, 4, 5)
"""

import functools
import inspect
import os
import shutil
import uuid
from collections.abc import Iterable
from typing import Any

import restride
from restride._file_calls import run_conversion
from restride._file_support import Path, as_list, as_steps, encode_path, require_files, warn

try:
    import dask
    import dask.array
    import numpy
except ImportError as error:
    raise ImportError(f"restride.dask needs the extra that `pip install '.[dask]'` adds: {error}") from error

__all__ = ["convert_array", "convert_files", "convert_store"]


def _for_workers(options: dict[str, Any]) -> dict[str, Any]:
    """The same options, which can be sent and used again, from any working folder."""
    result = dict(options)
    result.update({key: as_list(options[key]) for key in ("select", "rules", "drop") if key in options})
    result.update({key: as_steps(options[key]) for key in ("split", "join", "add", "rename") if key in options})
    result.update({key: os.path.abspath(options[key]) for key in ("like", "recipe") if options.get(key) is not None})
    return result


def _convert_shard(input: str, output: str, options: dict[str, Any]) -> restride.FileReport | Exception:
    """May run again after it has finished, or twice at once. A failure is returned, so that other shards go on."""
    try:
        return restride.convert_file(input, output, skip_existing=not options["force"], **options)
    except (OSError, ValueError) as error:
        if isinstance(error, FileExistsError) and (os.path.isfile(output) or output.endswith(".zarr")):
            return restride.FileReport(skipped=True, converted={}, carried={}, warnings=[])
        return error


def convert_files(
    inputs: Path | Iterable[Path],
    folder: Path,
    *,
    output_format: str | None = None,
    force: bool = False,
    skip_existing: bool = False,
    scheduler: object = None,
    **options: Any,  # noqa: ANN401
) -> dict[str, restride.FileReport]:
    """Converts many files into `folder`, one task for each, and waits. Returns a `FileReport` for each output's path.

    - `inputs`: files, or folders of files. The caller and the workers must see them under the same paths.
    - `output_format`: the outputs' file format, such as `"safetensors"`. By default each keeps that of its input.
    - `force`, `skip_existing`: replace the outputs that exist, or keep them, which resumes an interrupted job. With
      neither, an existing output raises `FileExistsError` before anything runs.
    - `scheduler`: a `Client`, or anything else that `dask.compute` takes. By default it is the current one.
    - `options`: those of `restride.convert_file`. `memory` and `threads` count for each task.

    Tasks can be repeated, so losing a worker loses nothing. A killed worker leaves a hidden `.restride-*.tmp` file,
    which can be deleted. Converting in place raises `ValueError`, since a repeated task would convert twice. A bad file
    does not stop the others: the first failure is raised once they have finished.

    Example:

        >>> np.save("a.npy", np.zeros((6, 4, 5, 3), "uint8"))
        >>> np.save("b.npy", np.zeros((2, 4, 5, 3), "uint8"))
        >>> reports = restride.dask.convert_files(["a.npy", "b.npy"], "planar", source="NHWC", target="NCHW")
        >>> [report.converted[""] for report in reports.values()]
        [(6, 3, 4, 5), (2, 3, 4, 5)]
    """
    inspect.signature(restride.convert_file).bind("", "", **options)
    if force and skip_existing:
        raise ValueError("force replaces an existing output and skip_existing keeps it; give only one")
    options = _for_workers(options) | {"force": force}
    paths = [inputs] if isinstance(inputs, str | bytes | os.PathLike) else inputs
    # Workers have working folders of their own.
    here = os.getcwdb()
    destination = os.path.join(here, encode_path(folder), b"")
    require_files()
    from restride import _files

    absolute = [os.path.join(here, encode_path(path)) for path in paths]
    format = options.get("input_format") or ""
    jobs, warnings = _files.plan_batch(absolute, destination, output_format or "", format, bool(skip_existing))
    for input, output in jobs:
        if os.path.exists(output):
            if os.path.samefile(input, output):
                raise ValueError(f"{input} is its own output, which a retry would convert twice; use another folder")
            if not force and not skip_existing:
                raise FileExistsError(f"{output} already exists; pass skip_existing=True to resume, or force=True")
    if not options.get("dry_run"):
        os.makedirs(destination, exist_ok=True)

    tasks = [dask.delayed(_convert_shard, pure=False)(input, output, options) for input, output in jobs]
    results = dask.compute(*tasks, scheduler=scheduler)
    reports, failures = {}, {}
    for (input, output), result in zip(jobs, results, strict=True):
        if isinstance(result, Exception):
            failures[input] = result
        else:
            reports[output] = result
            warnings += [f"{input}: {message}" for message in result.warnings]
    warn(warnings + [f"{input} failed too: {error}" for input, error in list(failures.items())[1:]])
    if failures:
        raise next(iter(failures.values()))
    return reports


def convert_store(
    input: Path,
    output: Path,
    *,
    parts: int | None = None,
    scheduler: object = None,
    **options: Any,  # noqa: ANN401
) -> restride.FileReport:
    """Converts the Zarr store `input` into the store `output` with many tasks, and waits. Returns a `FileReport`.

    - `parts`: the number of tasks, each of which writes its own chunks or shards. By default there is one for each 256
      MiB, from 16 to 4096.
    - `scheduler`: as in `convert_files`. The caller and the workers must see the same paths.
    - `options`: those of `restride.convert_file`, where `memory` and `threads` count for each task. `pack`, `verify`
      and `progress` need all of the store in one place, and raise `ValueError`.

    A task that dies is run again. The output gets its name once all are done, so it appears whole or not at all. Until
    then, any temporary copy lies beside it. Raises `OSError` if the input changes meanwhile.

    Example:

        >>> restride.save("maps.zarr", restride.wrap(np.zeros((10, 4, 6), "float32"), "TYX"))
        >>> layout = {"source": "TYX", "target": "YXT", "chunks": {"Y": 2, "X": 3, "T": -1}}
        >>> report = restride.dask.convert_store("maps.zarr", "series.zarr", parts=2, **layout)
        >>> [(array.shape, array.chunks) for array in restride.inspect("series.zarr").arrays.values()]
        [((4, 6, 10), (2, 3, 10))]
    """
    for key in ("pack", "verify", "progress"):
        if options.get(key):
            raise ValueError(f"{key} needs all of the store in one place; use restride.convert_file for it")
    if parts is not None and parts < 1:
        raise ValueError(f"parts is {parts}; give 1 or more")
    input, output = (os.path.join(os.getcwdb(), encode_path(path).rstrip(b"/")) for path in (input, output))
    if not os.path.isdir(input) or not output.endswith(b".zarr"):
        raise ValueError("convert_store takes a Zarr store, and an output whose name ends in .zarr")
    options = _for_workers(options)
    # Every task must cut the arrays alike, whatever cores its machine has.
    call = inspect.signature(restride.convert_file).bind(
        input, output, **options | {"threads": options.get("threads") or 1}
    )
    call.apply_defaults()
    arguments = dict(call.arguments)
    report = run_conversion(arguments | {"dry_run": True})
    if not report.skipped and not arguments["dry_run"]:
        size = sum(array.bytes for array in restride.inspect(input).arrays.values())
        _run_parts(arguments, parts or min(max(size >> 28, 16), 4096), scheduler)
    warn(report.warnings)
    return report


def _run_parts(arguments: dict[str, Any], count: int, scheduler: object) -> None:
    from restride import _files

    input, output = arguments["input"], arguments["output"]
    before = _files.fingerprint(input)
    folder = os.path.join(os.path.dirname(output), f".restride-{uuid.uuid4().hex}.tmp".encode())
    os.makedirs(os.path.join(folder, b"store"))
    try:
        task = dask.delayed(functools.partial(run_conversion, arguments), pure=False)
        # The first pass leaves temporary copies, of the arrays that need one, and the second writes the output.
        for step in (0, 1):
            dask.compute(*(task((folder, step, number, count)) for number in range(count)), scheduler=scheduler)
        if _files.fingerprint(input) != before:
            raise OSError(
                f"{os.fsdecode(input)} changed while it was being read; try again once nothing is writing to it"
            )
        _files.publish_parts(output, folder, bool(arguments["force"]))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _convert_block(block: Any, source: str, target: str, extent: int | None, options: dict[str, Any]) -> Any:  # noqa: ANN401
    block = numpy.asarray(block)
    result = numpy.asarray(restride.wrap(block, source, extent=extent).to(target, **options))
    # Dates, strings and records come back as plain bytes.
    return result.view(block.dtype) if options.get("dtype") is None else result


def convert_array(
    array: Any,  # noqa: ANN401
    source: str,
    target: str,
    *,
    threads: int = 1,
    extent: int | None = None,
    **transform: Any,  # noqa: ANN401
) -> Any:  # noqa: ANN401
    """A lazy Dask array with the axes of `target`, whose NumPy blocks are each dense in that format.

    - `array`: a Dask array of plain NumPy blocks. Any other raises `TypeError`.
    - `source`: the axes of `array`. Either format may be blocked, and `extent` is then as in `restride.wrap`.
    - `threads`: for each task.
    - `transform`: `dtype`, `scale`, `mean`, `std`, `inverse` and `pad`, as in `Tensor.to`.

    Chunks follow their axes, so no data moves between workers. The exception is an axis that is lengthened by `pad`,
    blocked or normalised by channel, which is first joined into one chunk. Bad arguments raise at once, and not when
    the array is computed.

    Example:

        >>> import dask.array
        >>> images = dask.array.ones((6, 4, 5, 3), dtype="uint8", chunks=(2, 4, 5, 3))
        >>> planar = restride.dask.convert_array(images, "NHWC", "NCHW", dtype="float32", scale=0.5)
        >>> planar.chunks
        ((2, 2, 2), (3,), (4,), (5,))
        >>> print(planar.compute()[0, 0, 0])
        [0.5 0.5 0.5 0.5 0.5]
    """
    meta = dask.array.utils.meta_from_array(array)
    if not isinstance(array, dask.array.Array) or type(meta) is not numpy.ndarray:
        raise TypeError(f"convert_array takes a Dask array of plain NumPy blocks, not {array!r}")
    if unknown := set(transform) - {"dtype", "scale", "mean", "std", "inverse", "pad"}:
        raise TypeError(f"convert_array has no keyword {min(unknown)!r}")
    blocked = any(sign.isdigit() for sign in source)
    ones = [array.shape[-1] if blocked and axis == array.ndim - 1 else 1 for axis in range(array.ndim)]
    before = restride.wrap(numpy.zeros(ones, array.dtype), source, extent=1 if blocked else None)
    after = before.to(target)
    joined = {axis.upper() for axis in transform.get("pad") or ()} | {t.block[0] for t in (before, after) if t.block}
    if any(numpy.size(transform.get(key)) > 1 for key in ("mean", "std")):
        joined.add("C")
    # The lanes of the two sides are different axes, even under one letter.
    old = [*before.axes, *(["old lanes"] if before.block else [])]
    new = [*after.axes, *(["new lanes"] if after.block else [])]
    whole = [axis in joined or axis == "old lanes" for axis in old]
    array = array.rechunk({axis: -1 for axis in range(array.ndim) if whole[axis]}) if any(whole) else array

    # A small block meets every error now, and gives the type and the extents of the axes that change.
    probe = numpy.zeros([size if keeps else 1 for size, keeps in zip(array.shape, whole, strict=True)], array.dtype)
    for axis, size in zip(before.axes, array.shape, strict=False):
        if axis not in new and size != 1:
            raise ValueError(f"{target} lacks the axis {axis}, whose extent is {size}; only one of extent 1 can go")
    options = {**transform, "threads": threads}
    sample = _convert_block(probe, source, target, extent, options)
    extents = dict(zip(new, sample.shape, strict=True))
    return dask.array.blockwise(
        functools.partial(_convert_block, source=source, target=target, extent=extent, options=options),
        tuple(new),
        array,
        tuple(old),
        new_axes={axis: extents[axis] for axis in new if axis not in old},
        adjust_chunks={axis: extents[axis] for axis in new if axis in joined and axis in old},
        concatenate=True,
        meta=numpy.empty((0,) * len(new), sample.dtype),
        token="restride",
    )
