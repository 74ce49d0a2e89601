"""Loading, calling and fine-tuning models."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np

from anabranch import _dtypes, _native, _training
from anabranch._dtypes import Array
from anabranch._errors import InvalidArgumentError
from anabranch._tensor import Operand, Tensor, context, device_for, to_tensor
from anabranch._training import ClassWeights, Epoch, Path, Reading, choose, listed


class TensorSpec(NamedTuple):
    """None is a size, or a whole shape, that is not known."""

    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None

    def __repr__(self) -> str:
        sizes = (
            ["..."] if self.shape is None else ["?" if n is None else str(n) for n in self.shape]
        )
        return f"{'string' if self.dtype.kind == 'O' else self.dtype}[{','.join(sizes)}]"


def _specs(specs: Sequence[_native.TensorSpec]) -> dict[str, TensorSpec]:
    return {
        spec.name: TensorSpec(
            _dtypes.to_numpy(spec.dtype),
            None if spec.shape is None else tuple(None if n < 0 else n for n in spec.shape),
        )
        for spec in specs
    }


class Signature:
    """One way to call a model. Many threads may call it at once."""

    def __init__(self, native: _native.Signature) -> None:
        self._native = native
        self._device: _native.ParallelDevice | None = None
        self._types = {spec.name: spec.dtype for spec in native.inputs}
        self.name = native.name
        self.inputs = _specs(native.inputs)
        self.outputs = _specs(native.outputs)
        # The scale and the zero point of each input and output that has them.
        self.quantization = {
            spec.name: spec.quantization
            for spec in (*native.outputs, *native.inputs)
            if spec.quantization[0]
        }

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

    def _examples(self, inputs: Any, labels: Any) -> tuple[object, object]:
        """As the native `fit` takes them."""
        if labels is not None:
            labels = (
                os.fsencode(labels) if isinstance(labels, str | os.PathLike) else np.asarray(labels)
            )
        if isinstance(inputs, str | os.PathLike):
            return os.fsencode(inputs), labels
        return self._arrays(self._by_name([inputs], {})), labels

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
        self._path = path
        self._threads = threads
        self.replicas = replicas
        self.classes = _native.own_classes(native)
        self._adopt(native)

    def _adopt(self, native: _native.Model) -> None:
        self._native = native
        self.signatures = {each.name: Signature(each) for each in native.signatures()}
        self.variables = _specs(native.variables())
        self.device = native.device()
        self.has_recurrent_state = native.has_recurrent_state()
        if self.replicas > 1:
            own = _native.Context(self.replicas, self._threads)
            device = _native.ParallelDevice(own, native.replica_devices(own))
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

    def reset_state(self) -> None:
        """Takes a TFLite model's kept state and its variables back to their start."""
        self._native.reset_state()

    def read_variable(self, name: str) -> Array:
        return self._native.read_variable(choose("variable", name, list(self.variables)))

    def fit(
        self,
        inputs: Any,
        labels: Any = None,
        *,
        loss: Literal["mse", "cross-entropy", "binary-cross-entropy"] | None = None,
        optimizer: Literal["sgd", "adam", "adamw"] = "adam",
        learning_rate: float = 1e-3,
        momentum: float = 0,
        weight_decay: float = 0.004,
        epochs: int | None = None,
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
        new_head: bool = False,
        label_column: str | Sequence[str] = (),
        validation: Path | tuple[Any, Any] | None = None,
        keep_best: bool = False,
        patience: int = 0,
        class_weights: ClassWeights = (),
        curve: Path = "",
        **reading: Unpack[Reading],
    ) -> list[Epoch]:
        """Fine-tunes the variables in memory, on the model's replicas. `save` writes them.

        `inputs` is an array, a dict of them, or the path of a file or a folder. `labels` is an
        array of numbers or of names, or a path. `validation` is a path or a pair of those. `curve`
        is an SVG file to draw the loss in. The options are those of `anabranch train`.
        """
        if loss is None and not new_head:
            raise TypeError("fit() needs a loss, unless it trains a new head")
        chosen = self._signature(signature)
        trainer = _native.TrainerOptions(
            choose(
                "loss", loss or "cross-entropy", ("mse", "cross-entropy", "binary-cross-entropy")
            ),
            choose("optimizer", optimizer, ("sgd", "adam", "adamw")),
            learning_rate,
            momentum,
            weight_decay,
            chosen.name,
            target,
            None if from_logits is None else not from_logits,
            listed(only),
        )
        how = _native.TuneOptions(
            trainer,
            new_head,
            _training.weight_words(class_weights),
            [] if new_head else list(map(os.fsencode, self.classes)),
            _training.source_options(reading, listed(label_column)),
        )
        if epochs is None:
            epochs = 10 if new_head else 1
        prefix = os.fsencode(checkpoint)
        options = _native.FitOptions(
            epochs, batch_size, validation_split, seed, prefix, resume, patience, keep_best
        )
        if isinstance(validation, str | os.PathLike):
            validation = (validation, None)
        tuned = _native.fit(
            self._native,
            chosen._examples(inputs, labels),
            None if validation is None else chosen._examples(*validation),
            self.replicas,
            self._threads,
            how,
            options,
            None if on_epoch is None else lambda result: on_epoch(_training.to_epoch(result)),
            _training.warn,
        )
        if new_head:
            self._adopt(tuned.model)
        if new_head or tuned.classes:
            self.classes = list(map(os.fsdecode, tuned.classes))
        if curve:
            _native.write_loss_curve(os.fsencode(curve), tuned.history)
        return list(map(_training.to_epoch, tuned.history))

    def save(self, folder: Path) -> None:
        """Writes a SavedModel and its `labels.txt`, to any folder but the model's own."""
        self._native.save(os.fsencode(folder))
        if self.classes:
            path = os.fsencode(os.path.join(folder, "labels.txt"))
            _native.write_class_names(path, list(map(os.fsencode, self.classes)))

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
    inputs: str | Sequence[str] = (),
    keep_state: bool = False,
    precision: Literal["f32", "bf16", "int8"] | None = None,
    device: str | None = None,
) -> Model:
    """Loads a SavedModel, a TFLite file, a JAX export, a frozen graph, or a .tar.gz of one.

    replicas: how many share out the rows of each call.
    threads: the most that a call uses. Default: all cores.
    tags: those of the graph to load. Default: "serve", or the only graph's.
    outputs: tensors of the graph to give in place of the model's own outputs.
    timeout: the most seconds for one call.
    trust: lets the model read outside its folder, and write files.
    inputs: tensors of the graph to feed, so that what leads to them does not run.
    keep_state: a TFLite LSTM or RNN goes on from each call to the next, until `reset_state`.
    precision: the numbers in which weights are multiplied. Default: as the file has them.
    device: such as "CPU" or "GPU:1". Default: the first of `load_pjrt_plugin`, or else the CPU.
    """
    if replicas < 1:
        raise InvalidArgumentError(f"replicas must be at least 1, not {replicas}")
    if keep_state and replicas > 1:
        raise InvalidArgumentError("keep_state is for one stream, and so for one replica")
    native = _native.Model(
        os.fsencode(path),
        listed(tags),
        listed(outputs),
        threads or 0,
        not trust,
        timeout or 0,
        listed(inputs),
        keep_state,
        precision or "",
        device or "",
    )
    return Model(native, os.fspath(path), replicas, threads or 0)


def read_checkpoint(prefix: Path) -> dict[str, Array]:
    """A checkpoint's tensors. `prefix` may also be its .index file or a SavedModel's folder."""
    path = os.fspath(prefix).removesuffix(".index")
    if os.path.isdir(path):
        path = os.path.join(path, "variables", "variables")
    return _native.read_checkpoint(os.fsencode(path))
