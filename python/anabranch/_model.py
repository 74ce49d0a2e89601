"""Loading, calling and fine-tuning models."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from anabranch import _dtypes, _native
from anabranch._dtypes import Array
from anabranch._errors import InvalidArgumentError
from anabranch._tensor import Operand, Tensor, context, device_for, to_tensor

Path: TypeAlias = str | os.PathLike[str]


class TensorSpec(NamedTuple):
    """None is a size, or a whole shape, that is not known."""

    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None

    def __repr__(self) -> str:
        sizes = (
            ["..."] if self.shape is None else ["?" if n is None else str(n) for n in self.shape]
        )
        return f"{'string' if self.dtype.kind == 'O' else self.dtype}[{','.join(sizes)}]"


class Epoch(NamedTuple):
    """Means over an epoch's rows. None is what was not measured."""

    loss: float
    accuracy: float | None
    validation_loss: float | None
    validation_accuracy: float | None


def _specs(specs: Sequence[_native.TensorSpec]) -> dict[str, TensorSpec]:
    return {
        spec.name: TensorSpec(
            _dtypes.to_numpy(spec.dtype),
            None if spec.shape is None else tuple(None if n < 0 else n for n in spec.shape),
        )
        for spec in specs
    }


def _epoch(result: _native.EpochResult) -> Epoch:
    others = (result.accuracy, result.validation_loss, result.validation_accuracy)
    return Epoch(result.loss, *(None if math.isnan(value) else value for value in others))


def _choose(what: str, choice: str, choices: Sequence[str]) -> int:
    if choice not in choices:
        raise InvalidArgumentError(f"there is no {what} {choice!r}. Choose from {choices}.")
    return choices.index(choice)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Signature:
    """One way to call a model. Many threads may call it at once."""

    def __init__(self, native: _native.Signature) -> None:
        self._native = native
        self._device: _native.ParallelDevice | None = None
        self._types = {spec.name: spec.dtype for spec in native.inputs}
        self.name = native.name
        self.inputs = _specs(native.inputs)
        self.outputs = _specs(native.outputs)

    def __call__(self, /, *values: Any, **named: Any) -> dict[str, Any]:
        """Takes inputs in the order of `inputs`, by name, or as one dict.

        Arrays give arrays. Tensors give tensors, on their device and with gradients.
        """
        named = self._by_name(values, named)
        if any(isinstance(value, Operand) for value in named.values()):
            return self._call_eagerly(named)
        return self._native.run(self._arrays(named), self._device)

    def _by_name(self, values: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        if len(values) == 1 and isinstance(values[0], Mapping):
            return self._by_name((), {**values[0], **named})
        ordered = dict(zip(self.inputs, values, strict=False))
        if len(ordered) < len(values) or not named.keys() <= self.inputs.keys() - ordered.keys():
            given = ", ".join([f"{len(values)} in order", *map(repr, named)])
            raise InvalidArgumentError(f"the inputs are {self.inputs}, but it was given {given}")
        return ordered | named

    def _arrays(self, named: dict[str, Any]) -> dict[str, Any]:
        return {
            name: to_tensor(value, self._types[name], "", f"the input '{name}'").handle
            if _dtypes.has_stand_in(self._types[name])
            else _dtypes.convert(value, self.inputs[name].dtype, f"the input '{name}'")
            for name, value in named.items()
        }

    def _call_eagerly(self, named: dict[str, Any]) -> dict[str, Tensor]:
        if missing := self.inputs.keys() - named.keys():
            raise InvalidArgumentError(f"the inputs {sorted(missing)} are missing")
        device = device_for(named.values())
        inputs = [
            to_tensor(named[name], dtype, device, f"the input '{name}'").handle
            for name, dtype in self._types.items()
        ]
        outputs = context().execute(
            self._native.link_to(context()), list(inputs), {}, device, len(self.outputs)
        )
        return dict(zip(self.outputs, map(Tensor, outputs), strict=True))

    def __repr__(self) -> str:
        takes, gives = (
            ", ".join(f"{name}: {spec!r}" for name, spec in side.items())
            for side in (self.inputs, self.outputs)
        )
        return f"{self.name}({takes}) -> ({gives})"


class Model:
    """What `load` gives."""

    def __init__(self, native: _native.Model, path: str, replicas: int, threads: int) -> None:
        self._native = native
        self._path = path
        self._threads = threads
        self.replicas = replicas
        self.signatures = {each.name: Signature(each) for each in native.signatures()}
        self.variables = _specs(native.variables())
        self._mirror()

    def _mirror(self) -> None:
        """Gives the replicas the variables as they are now."""
        if self.replicas == 1:
            return
        own = _native.Context(self.replicas, self._threads)
        device = _native.ParallelDevice(own, own.devices())
        for signature in self.signatures.values():
            signature._device = device

    def _signature(self, name: str = "") -> Signature:
        return (
            self.signatures.get(name or "serving_default")
            or self.signatures[self._native.signature(name).name]
        )

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        """Calls `serving_default`, or the only signature. A single output comes without a dict."""
        outputs = self._signature()(*values, **named)
        return next(iter(outputs.values())) if len(outputs) == 1 else outputs

    def read_variable(self, name: str) -> Array:
        return self._native.read_variable(_choose("variable", name, list(self.variables)))

    def fit(
        self,
        inputs: Any,
        labels: Any,
        *,
        loss: Literal["mse", "cross-entropy", "binary-cross-entropy"],
        optimizer: Literal["sgd", "adam", "adamw"] = "adam",
        learning_rate: float = 1e-3,
        momentum: float = 0,
        weight_decay: float = 0.004,
        epochs: int = 1,
        batch_size: int = 32,
        validation_split: float = 0,
        seed: int = 0,
        only: str | Sequence[str] = (),
        signature: str = "",
        target: str = "",
        from_logits: bool | None = None,
        checkpoint: Path = "",
        resume: bool = False,
        on_epoch: Callable[[Epoch], object] | None = None,
    ) -> list[Epoch]:
        """Fine-tunes the variables in memory, on the model's replicas. `save` writes them.

        `inputs` is an array, or a dict of them. The options are those of `anabranch train`.
        """
        chosen = self._signature(signature)
        how = _native.TrainerOptions(
            _choose("loss", loss, ("mse", "cross-entropy", "binary-cross-entropy")),
            _choose("optimizer", optimizer, ("sgd", "adam", "adamw")),
            learning_rate,
            momentum,
            weight_decay,
            chosen.name,
            target,
            None if from_logits is None else not from_logits,
            _listed(only),
        )
        options = _native.FitOptions(
            epochs, batch_size, validation_split, seed, os.fsencode(checkpoint), resume
        )
        arrays = chosen._arrays(chosen._by_name([inputs], {}))
        report = None if on_epoch is None else lambda result: on_epoch(_epoch(result))
        try:
            results = _native.fit(
                self._native,
                arrays,
                np.asarray(labels),
                self.replicas,
                self._threads,
                how,
                options,
                report,
            )
        finally:
            self._mirror()
        return list(map(_epoch, results))

    def save(self, folder: Path) -> None:
        """Writes a SavedModel, to any folder but the model's own."""
        self._native.save(os.fsencode(folder))

    def __repr__(self) -> str:
        count = sum(math.prod(n or 0 for n in spec.shape or ()) for spec in self.variables.values())
        size = f"{count:,} parameters in {len(self.variables)} variables"
        lines = [f"<anabranch.Model {self._path!r}: {size}"]
        lines += [f"  on {self.replicas} replicas"] * (self.replicas > 1)
        return (
            "\n".join(lines + [f"  {signature!r}" for signature in self.signatures.values()]) + ">"
        )


def load(
    path: Path,
    *,
    replicas: int = 1,
    threads: int | None = None,
    tags: str | Sequence[str] = (),
    outputs: str | Sequence[str] = (),
    timeout: float | None = None,
    trust: bool = False,
) -> Model:
    """Loads a SavedModel, a TFLite file, a frozen graph, or a .tar.gz of one.

    replicas: how many share out the rows of each call.
    threads: the most that a call uses. Default: all cores.
    tags: those of the graph to load. Default: "serve", or the only graph's.
    outputs: tensors of the graph to give in place of the model's own outputs.
    timeout: the most seconds for one call.
    trust: lets the model read outside its folder, and write files.
    """
    if replicas < 1:
        raise InvalidArgumentError(f"replicas must be at least 1, not {replicas}")
    native = _native.Model(
        os.fsencode(path), _listed(tags), _listed(outputs), threads or 0, not trust, timeout or 0
    )
    return Model(native, os.fspath(path), replicas, threads or 0)


def read_checkpoint(prefix: Path) -> dict[str, Array]:
    """A checkpoint's tensors. `prefix` may also be its .index file or a SavedModel's folder."""
    path = os.fspath(prefix).removesuffix(".index")
    if os.path.isdir(path):
        path = os.path.join(path, "variables", "variables")
    return _native.read_checkpoint(os.fsencode(path))
