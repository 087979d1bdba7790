"""What all operations share.

Each passes `call` and then its other arguments by position to a function of `_cudnn`, which reads them in that order.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Literal, ParamSpec, TypeAlias, TypedDict, TypeVar

from restride._core import Tensor
from restride._cudnn import Explanation

P = ParamSpec("P")
R = TypeVar("R")
PerAxis: TypeAlias = int | Sequence[int]
ActivationKind: TypeAlias = Literal["identity", "relu", "clipped_relu", "sigmoid", "tanh", "elu"]
Activation: TypeAlias = ActivationKind | tuple[ActivationKind, float]


class Roles(TypedDict, total=False):
    batch: str
    channel: str
    time: str
    beam: str
    filter_output: str
    filter_input: str
    head: str
    key_time: str
    space: str
    filter_space: str


class Call(TypedDict, total=False):
    """It queues its work on the operands' GPU and does not wait. Results own new memory, unless `out` is given. These
    keywords are common to all operations, and `help(restride.cudnn)` describes them in full:

    - `format`, `out`: the result's format, which by default follows the input, or a `Tensor` to write.
    - `copy`: False raises `ValueError` instead of staging an operand through a temporary copy.
    - `measure`, `batch_limit`, `roles`, `stream`, `report`: tuning, other letters for the axes, and where it runs.
    """

    format: str | None
    out: Tensor | None
    copy: bool | None
    measure: bool | None
    batch_limit: int | None
    roles: Roles | None
    stream: object
    report: Callable[[Explanation], object] | None


def operation(function: Callable[P, R]) -> Callable[P, R]:
    """Spells out `**call` for `help()` and `inspect`, as `Unpack[Call]` does for editors."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation.__forward_arg__)
        for name, annotation in Call.__annotations__.items()
    ]
    function.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    text, heading, example = (inspect.getdoc(function) or "").partition("\n\nExample:")
    function.__doc__ = f"{text}\n\n{inspect.getdoc(Call)}{heading}{example}"
    function.__module__ = "restride.cudnn"
    return function


def explain(operation: Callable[P, object], /, *args: P.args, **options: P.kwargs) -> Explanation:
    """What `operation(*args, **options)` would do, and why, as an `Explanation`.

    It runs and allocates nothing, needs no GPU, and takes host tensors too. Only `rnn` and `attention` need a GPU,
    because their weights exist only on one. With `copy=False` it describes the copies that would be refused. A real
    call may differ if it measures, or if cuDNN has no engine for the route: its `report` option tells.

    Example:

        >>> x = restride.empty("NCHW:F", (64, 32, 56, 48), "float16")
        >>> filter = restride.empty("OIHW@OHWI", (40, 32, 3, 5), "float16")
        >>> plan = cudnn.explain(cudnn.convolution, x, filter)
        >>> plan.route, [operand.name for operand in plan.operands if operand.copied]
        ('channels-last', ['x', 'y'])
    """
    options["_explain"] = True
    return operation(*args, **options)  # type: ignore[return-value]
