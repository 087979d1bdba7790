import os
from collections.abc import Iterable, Mapping
from typing import Literal, Protocol, TypeVar, final

from restride._core import Tensor

_R_co = TypeVar("_R_co", covariant=True)

@final
class Passage:
    @property
    def name(self) -> str: ...
    @property
    def copied(self) -> bool: ...
    @property
    def reason(self) -> str: ...
    @property
    def order(self) -> str: ...

@final
class Explanation:
    @property
    def operation(self) -> str: ...
    @property
    def route(self) -> str: ...
    @property
    def kernel(self) -> str: ...
    @property
    def operands(self) -> list[Passage]: ...
    @property
    def pieces(self) -> int: ...
    @property
    def staged_count(self) -> int: ...

@final
class LibraryInfo:
    @property
    def built_version(self) -> int: ...
    @property
    def loaded_version(self) -> int: ...
    @property
    def path(self) -> str: ...

def library_info() -> LibraryInfo: ...
def prefer_library(path: str | bytes | os.PathLike[str]) -> None: ...
def use_measurement_cache(path: str | bytes | os.PathLike[str] | None) -> None: ...

@final
class AttentionWeights:
    def __init__(
        self,
        heads: int,
        query_size: int,
        *,
        key_size: int = 0,
        value_size: int = 0,
        query_projection: int = 0,
        key_projection: int = 0,
        value_projection: int = 0,
        output_projection: int = 0,
        bias: bool = True,
        tf32: bool = False,
        dtype: object = "float32",
        device: object = "cuda",
    ) -> None: ...
    @property
    def space(self) -> Tensor: ...
    @property
    def parts(self) -> dict[str, Tensor]: ...
    def load_pytorch(self, parameters: Mapping[str, object], *, stream: object = None) -> None: ...

@final
class RnnWeights:
    def __init__(
        self,
        cell: Literal["relu", "tanh", "lstm", "gru"],
        input_size: int,
        hidden_size: int,
        *,
        projection_size: int = 0,
        layers: int = 1,
        bidirectional: bool = False,
        bias: Literal["none", "input", "recurrent", "both"] = "both",
        skip_input: bool = False,
        dtype: object = "float32",
        algorithm: Literal["standard", "persistent_static", "persistent_dynamic", "persistent_small"] = "standard",
        tf32: bool = False,
        device: object = "cuda",
    ) -> None: ...
    @property
    def space(self) -> Tensor: ...
    @property
    def gates(self) -> dict[str, Tensor]: ...
    def over(self, space: Tensor) -> RnnWeights: ...
    def load_pytorch(self, parameters: Mapping[str, object], *, stream: object = None) -> None: ...
    def load_keras(self, weights: Iterable[object], *, reset_after: bool = True, stream: object = None) -> None: ...
    def to_pytorch(self, *, stream: object = None) -> dict[str, Tensor]: ...

@final
class RnnResult:
    @property
    def y(self) -> Tensor: ...
    @property
    def h(self) -> Tensor: ...
    @property
    def c(self) -> Tensor | None: ...

@final
class RnnGradients:
    @property
    def dx(self) -> Tensor: ...
    @property
    def dh(self) -> Tensor: ...
    @property
    def dc(self) -> Tensor | None: ...
    @property
    def dweights(self) -> RnnWeights | None: ...

class _Operation(Protocol[_R_co]):
    def __call__(self, call: Mapping[str, object], /, *values: object) -> _R_co: ...

activation: _Operation[Tensor]
activation_gradient: _Operation[Tensor]
add: _Operation[Tensor]
attention: _Operation[Tensor]
batch_norm: _Operation[Tensor]
batch_norm_gradient: _Operation[tuple[Tensor, Tensor, Tensor]]
batch_norm_training: _Operation[tuple[Tensor, Tensor, Tensor]]
complement: _Operation[Tensor]
convolution: _Operation[Tensor]
convolution_bias_gradient: _Operation[Tensor]
convolution_data_gradient: _Operation[Tensor]
convolution_filter_gradient: _Operation[Tensor]
ctc_loss: _Operation[Tensor]
ctc_loss_gradient: _Operation[tuple[Tensor, Tensor]]
dropout: _Operation[tuple[Tensor, Tensor]]
dropout_gradient: _Operation[Tensor]
group_norm: _Operation[Tensor]
group_norm_gradient: _Operation[tuple[Tensor, Tensor | None, Tensor | None]]
layer_norm: _Operation[Tensor]
layer_norm_gradient: _Operation[tuple[Tensor, Tensor | None, Tensor | None]]
maximum: _Operation[Tensor]
minimum: _Operation[Tensor]
multiply: _Operation[Tensor]
pooling: _Operation[Tensor]
pooling_gradient: _Operation[Tensor]
prepare_filter: _Operation[Tensor]
reduce: _Operation[Tensor]
reduce_with_indices: _Operation[tuple[Tensor, Tensor]]
rms_norm: _Operation[Tensor]
rms_norm_gradient: _Operation[tuple[Tensor, Tensor | None]]
rnn: _Operation[RnnResult]
rnn_gradient: _Operation[RnnGradients]
scale: _Operation[Tensor]
scaled_dot_product_attention: _Operation[Tensor]
scaled_dot_product_attention_gradient: _Operation[tuple[Tensor, Tensor, Tensor, Tensor | None]]
scaled_dot_product_attention_training: _Operation[tuple[Tensor, Tensor]]
softmax: _Operation[Tensor]
softmax_gradient: _Operation[Tensor]
square_root: _Operation[Tensor]
transform: _Operation[Tensor]
