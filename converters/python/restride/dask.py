"""Conversion on a Dask cluster: many files, one large store, or one large array. Install it as `restride[dask]`."""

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
    """Converts files, or the files in folders, into `folder`, one task each. Returns the reports by output path.

    `options` are those of `restride.convert_file`. `scheduler` is a Client, or anything else that `dask.compute`
    takes; the default is the current one. The caller and the workers must see the same files under the same paths.
    If some files fail, the others are finished before the first failure is raised.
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
    """Converts one Zarr store into another in `parts` tasks, each of which writes its own chunks of the output.

    `options` are those of `restride.convert_file`, where `memory` and `threads` are for each task, and `scheduler` is
    as for `convert_files`. A task that dies is run again. The output appears once all are done, whole or not at all.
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

    `source` names the axes of `array`, and `extent` is as for `wrap`. `transform` has `dtype`, `scale`, `mean`, `std`,
    `inverse` and `pad`, as for `Tensor.to`. Chunks follow their axes, so no data moves between workers, except that an
    axis which is padded, blocked or normalised by channel is first joined into one chunk.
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
