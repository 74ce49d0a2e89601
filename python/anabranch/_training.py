"""What `Model.fit` takes and gives."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np

from anabranch import _native
from anabranch._errors import InvalidArgumentError

Path: TypeAlias = str | os.PathLike[str]
ClassWeights: TypeAlias = Literal["balanced"] | Mapping[str | int, float] | Sequence[float]


class DataWarning(UserWarning):
    """Something in the rows was dropped, changed or guessed."""


class Epoch(NamedTuple):
    """Means over an epoch's rows. None is what was not measured."""

    loss: float
    accuracy: float | None
    validation_loss: float | None
    validation_accuracy: float | None


class Reading(TypedDict, total=False):
    """How files are read. Each is the command line's option of that name."""

    header: bool
    columns: Mapping[str, str | Sequence[str]]
    missing: float | str | Mapping[str, float | str]
    mean: float | Sequence[float]
    scale: float | Sequence[float]
    sample_rate: int
    on_error: Literal["stop", "skip"]


def to_epoch(result: _native.EpochResult) -> Epoch:
    others = (result.accuracy, result.validation_loss, result.validation_accuracy)
    return Epoch(result.loss, *(None if math.isnan(value) else value for value in others))


def choose(what: str, choice: str, choices: Sequence[str]) -> int:
    if choice not in choices:
        raise InvalidArgumentError(f"there is no {what} {choice!r}. Choose from {choices}.")
    return choices.index(choice)


def listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def source_options(reading: Reading, label_columns: list[str]) -> _native.SourceOptions:
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"fit() got an unexpected keyword argument {min(unknown)!r}")
    options = _native.SourceOptions()
    options.has_header = reading.get("header")
    options.keep = label_columns
    options.columns = {name: listed(own) for name, own in reading.get("columns", {}).items()}
    missing = reading.get("missing", {})
    fillers = missing if isinstance(missing, Mapping) else {"": missing}
    options.missing = [(column, str(value)) for column, value in fillers.items()]
    options.mean = np.ravel(reading.get("mean", 0)).tolist() or [0]
    options.scale = np.ravel(reading.get("scale", 1)).tolist() or [1]
    options.sample_rate = reading.get("sample_rate", 0)
    options.skips = bool(choose("on_error", reading.get("on_error", "stop"), ("stop", "skip")))
    return options


def weight_words(weights: ClassWeights) -> list[str]:
    if isinstance(weights, Mapping):
        return [f"{name}={weight}" for name, weight in weights.items()]
    return [weights] if isinstance(weights, str) else [str(weight) for weight in weights]


def warn(note: bytes) -> None:
    warnings.warn(note.decode(errors="replace"), DataWarning, stacklevel=3)
