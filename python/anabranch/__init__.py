"""Runs and fine-tunes TensorFlow models, without TensorFlow.

>>> model = anabranch.load("examples/digits/model")
>>> model(numpy.load("examples/digits/pixels.npy")).shape
(359, 10)
"""

from anabranch import _native, ops
from anabranch._errors import (
    DeadlineExceededError,
    Error,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnimplementedError,
)
from anabranch._model import Model, Signature, TensorSpec, load, read_checkpoint
from anabranch._parallel import ParallelDevice
from anabranch._process import load_pjrt_plugin, load_plugin, set_memory_limit, set_weight_cache
from anabranch._tape import GradientTape, Variable
from anabranch._tensor import Tensor, constant, from_dlpack
from anabranch._training import DataWarning, Epoch

__version__ = _native.version()
__all__ = [
    "DataWarning",
    "DeadlineExceededError",
    "Epoch",
    "Error",
    "GradientTape",
    "InvalidArgumentError",
    "Model",
    "NotFoundError",
    "ParallelDevice",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "Signature",
    "Tensor",
    "TensorSpec",
    "UnimplementedError",
    "Variable",
    "constant",
    "from_dlpack",
    "load",
    "load_pjrt_plugin",
    "load_plugin",
    "ops",
    "read_checkpoint",
    "set_memory_limit",
    "set_weight_cache",
]
