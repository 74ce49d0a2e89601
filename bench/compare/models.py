"""The five models of make_models.py, and the nine of make_wide.py."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compare.job import Feed, Job


@dataclass(frozen=True)
class Model:
    name: str
    example_shape: tuple[int, ...]
    multiply_adds: float = 0  # For one example, with every convolution done directly.
    large: bool = False
    vocabulary: int = 0  # If there is one, the input is token numbers.

    def input(self, batch: int) -> NDArray[Any]:
        random = np.random.default_rng(0)
        shape = (batch, *self.example_shape)
        if self.vocabulary:
            return random.integers(self.vocabulary, size=shape, dtype=np.int32)
        return random.standard_normal(shape, dtype=np.float32)


MODELS = {
    model.name: model
    for model in (
        Model("mlp", (32,), 6784),
        Model("lstm", (100, 128), 91.8e6),
        Model("minilm", (128,), 1434e6, large=True, vocabulary=30522),
        Model("mobilenet_v2", (224, 224, 3), 301e6, large=True),
        Model("resnet50", (224, 224, 3), 3858e6, large=True),
    )
}
WIDE = {
    model.name: model
    for model in (
        Model("convnext_tiny", (224, 224, 3)),
        Model("densenet121", (224, 224, 3)),
        Model("distilbert", (64,), vocabulary=30522),
        Model("efficientnet_b0", (224, 224, 3)),
        Model("gru", (200, 80)),
        Model("mobilenet_v3", (224, 224, 3)),
        Model("ranker", (100, 26), vocabulary=30522),
        Model("unet", (256, 256, 3)),
        Model("whisper_encoder", (80, 3000)),
    )
}


def serving_job(folder: Path, *inputs: NDArray[Any]) -> Job:
    """Calls of a SavedModel's default signature, one for each input."""
    calls = [[Feed.of("serving_default_x:0", x)] for x in inputs]
    return Job(folder, ["StatefulPartitionedCall:0"], calls)
