from collections.abc import Callable, Mapping, Sequence
from typing import Any

from anabranch._dtypes import Array

class Handle:
    def __init__(self, array: Array, /) -> None: ...
    @staticmethod
    def from_capsule(capsule: object, context: Context, /) -> Handle: ...
    def to_capsule(self) -> object: ...
    dtype: int
    device: str
    shape: list[int]
    def array(self) -> Array: ...
    def summary(self) -> bytes: ...
    def components(self) -> list[Handle]: ...

class Context:
    def __init__(self, cpus: int, threads: int, /) -> None: ...
    def add_cpus(self, count: int, /) -> None: ...
    def devices(self) -> list[str]: ...
    def accelerators(self) -> list[str]: ...
    def execute(
        self,
        op: str,
        inputs: list[Handle | list[Handle]],
        attrs: Mapping[str, object],
        device: str,
        most_outputs: int,
        /,
    ) -> list[Handle]: ...

class ParallelDevice:
    def __init__(self, context: Context, components: Sequence[str], /) -> None: ...
    name: str
    def pack(self, components: Sequence[Handle], /) -> Handle: ...

class GradientTape:
    def __init__(self, context: Context, /) -> None: ...
    def watch(self, tensor: Handle, /) -> None: ...
    def stop(self) -> None: ...
    def gradient(
        self, target: Handle, sources: Sequence[Handle], seed: Handle | None, /
    ) -> list[Handle | None]: ...

class TensorSpec:
    name: str
    dtype: int
    shape: list[int] | None
    quantization: tuple[float, int]

class Signature:
    name: str
    inputs: list[TensorSpec]
    outputs: list[TensorSpec]
    def run(self, inputs: dict[str, Any], device: ParallelDevice | None, /) -> dict[str, Array]: ...
    def link_to(self, context: Context, /) -> str: ...

class Model:
    def __init__(
        self,
        path: bytes,
        tags: list[str],
        outputs: list[str],
        threads: int,
        is_restricted: bool,
        timeout: float,
        inputs: list[str],
        keeps_state: bool,
        precision: str,
        device: str,
        /,
    ) -> None: ...
    def device(self) -> str: ...
    def replica_devices(self, context: Context, /) -> list[str]: ...
    def signature(self, name: str, /) -> Signature: ...
    def signatures(self) -> list[Signature]: ...
    def has_recurrent_state(self) -> bool: ...
    def reset_state(self) -> None: ...
    def variables(self) -> list[TensorSpec]: ...
    def read_variable(self, index: int, /) -> Array: ...
    def save(self, folder: bytes, /) -> None: ...

class EpochResult:
    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float

class TrainerOptions:
    def __init__(
        self,
        loss: int,
        optimizer: int,
        rate: float,
        momentum: float,
        decay: float,
        signature: str,
        output: str,
        probabilities: bool | None,
        only: list[str],
        /,
    ) -> None: ...

class SourceOptions:
    has_header: bool | None
    keep: list[str]
    columns: dict[str, list[str]]
    missing: list[tuple[str, str]]
    mean: list[float]
    scale: list[float]
    sample_rate: int
    skips: bool

class TuneOptions:
    def __init__(
        self,
        trainer: TrainerOptions,
        has_new_head: bool,
        class_weights: list[str],
        classes: list[bytes],
        reading: SourceOptions,
        /,
    ) -> None: ...

class Tuned:
    model: Model
    history: list[EpochResult]
    classes: list[bytes]

class FitOptions:
    def __init__(
        self,
        epochs: int,
        batch_size: int,
        split: float,
        seed: int,
        checkpoint: bytes,
        resume: bool,
        patience: int,
        keeps_best: bool,
        /,
    ) -> None: ...

def fit(
    model: Model,
    training: tuple[object, object],
    validation: tuple[object, object] | None,
    replicas: int,
    threads: int,
    how: TuneOptions,
    options: FitOptions,
    on_epoch: Callable[[EpochResult], object] | None,
    on_note: Callable[[bytes], object],
    /,
) -> Tuned: ...
def write_loss_curve(path: bytes, history: list[EpochResult], /) -> None: ...
def write_class_names(path: bytes, names: list[bytes], /) -> None: ...
def own_classes(model: Model, /) -> list[str]: ...
def read_checkpoint(prefix: bytes, /) -> dict[str, Array]: ...
def op_def(name: str, /) -> bytes: ...
def version() -> str: ...
def load_pjrt_plugin(plugin: bytes, /) -> None: ...
def load_plugin(path: bytes, /) -> None: ...
def set_memory_limit(size: int, /) -> None: ...
def set_weight_cache(folder: bytes, size: int, /) -> None: ...
def main(arguments: list[bytes], /) -> int: ...
