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

    Each sample's window is cut, then flipped, cast and normalised, in one pass. The result is a `Tensor` that owns new
    memory, unless you give `out`. On the host it is complete on return, and within a GPU the work is queued.

    - `samples`: a sequence of arrays that `wrap` takes, or one array whose rows are the samples.
    - `axes`: those of one sample, such as `"HWC"`, or of the one array, such as `"NHWC"`.
    - `format`: that of the batch, such as `"NCHW"`.
    - `size`: the window's extents by axis. By default they are those of the largest sample.
    - `start`, `flip`: by axis, where the window starts and whether it is reversed. Give a value for each sample of the
      batch, or one for all.
    - `fill`: the source's value where a window passes the edge. It is cast and normalised as the other values are.
    - `index`: which samples make the batch, in order.
    - `dtype`, `scale`, `mean`, `std`, `inverse`, `stream`, `threads`: as in `Tensor.to`.
    - `device`: as in `Tensor.to`, except that a bare `"cuda"` is the current GPU.
    - `out`: a `Tensor`, or an array with the format's axes, which is written.

    Mixed types or channels, a list of the wrong length and an index out of range raise an error that names the sample,
    before anything is written.

    Example:

        >>> clips = [np.int16([1, 2, 3, 4, 5]), np.int16([6, 7, 8])]
        >>> batch = restride.stack(clips, "T", "NT", size={"T": 4}, start={"T": [1, 0]}, flip={"T": [True, False]})
        >>> print(np.asarray(batch))
        [[5 4 3 2]
         [6 7 8 0]]
        >>> restride.stack(np.zeros((100, 4, 5, 3), "uint8"), "NHWC", "NCHW", index=[7, 91], dtype="float16")
        <restride.Tensor NCHW (2, 3, 4, 5) float16 on cpu>
    """
    if not hasattr(samples, "shape") and not isinstance(samples, list | tuple):
        samples = list(samples)  # type: ignore[call-overload]
    window, values = (size, start, flip, fill, index), (dtype, scale, mean, std, inverse)
    return _core.stack(samples, axes, format, window, values, (device, out, stream, threads, _allocate))
