"""Many samples into one batch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import SupportsFloat

from restride import _core
from restride._core import Tensor


def stack(
    samples: object,
    axes: str,
    format: str,
    *,
    size: Mapping[str, int] | None = None,
    start: Mapping[str, object] | None = None,
    flip: Mapping[str, object] | None = None,
    fill: SupportsFloat = 0,
    index: object = None,
    dtype: object = None,
    scale: SupportsFloat | None = None,
    mean: object = None,
    std: object = None,
    inverse: bool = False,
    device: object = None,
    out: object = None,
    stream: object = None,
    threads: int = 0,
    _allocate: Callable[[int], object] | None = None,
) -> Tensor:
    """One batch, dense in `format`, from a sequence of arrays whose extents may differ, or from the rows of one array.

        batch = restride.stack(images, "HWC", "NCHW", size={"H": 224, "W": 224}, start={"H": tops, "W": lefts},
                               flip={"W": flags}, dtype="float16", scale=1 / 255)
        batch = restride.stack(dataset, "NHWC", "NCHW", index=rows)

    Each sample's window is cut, flipped, cast and normalised in one pass. An error names the sample at fault, and
    nothing is written.

    Options:
        size: The window's extents. By default those of the largest sample.
        start, flip: For each axis, a value for each sample of the batch, or one for all.
        fill: The source's value where a window passes the edge.
        index: Which samples make the batch.
        dtype, scale, mean, std, inverse, device, stream, threads: As in `Tensor.to`.
        out: A Tensor, or an array with the format's axes, which is written.
    """
    if not hasattr(samples, "shape") and not isinstance(samples, list | tuple):
        samples = list(samples)  # type: ignore[call-overload]
    window, values = (size, start, flip, fill, index), (dtype, scale, mean, std, inverse)
    return _core.stack(samples, axes, format, window, values, (device, out, stream, threads, _allocate))
