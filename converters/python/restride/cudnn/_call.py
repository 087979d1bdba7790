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
    """Options of every call:
    format: The result's format, or "fastest". By default it follows the input.
    out: A Tensor with any strides, which is written and returned.
    copy: False raises ValueError, with the reason, instead of staging an operand.
    measure: Time the candidate routes and engines once, and remember the winner.
    batch_limit: The most samples to work on at once.
    roles: Which letter plays which part, such as {"batch": "B", "space": "YX"}.
    stream: The stream to run on. By default the current one of the operands' library.
    report: A function that receives the Explanation of what the call did.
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
    function.__doc__ = f"{inspect.getdoc(function)}\n\n{inspect.getdoc(Call)}"
    function.__module__ = "restride.cudnn"
    return function


def explain(operation: Callable[P, object], /, *args: P.args, **options: P.kwargs) -> Explanation:
    """What `operation(*args, **options)` would do, and why. It needs no GPU, and takes host tensors too."""
    options["_explain"] = True
    return operation(*args, **options)  # type: ignore[return-value]
