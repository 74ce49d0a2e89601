"""Exports a benchmark model from Keras on JAX: python -m compare.make_jax FOLDER TWIN SOURCE

TWIN is the model as SOURCE/make_models.py wrote it, and gives the name and the weights.
"""

import os
import sys
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"

import keras
import numpy as np
import tensorflow as tf


def export(model: keras.Model, twin: Path, target: Path) -> None:
    model.set_weights([weight.numpy() for weight in tf.saved_model.load(twin).weights])
    x = model.inputs[0]
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "serving_default",
        lambda x: {"y": model(x, training=False)},
        [tf.TensorSpec(x.shape, x.dtype, name="x")],
    )
    archive.write_out(str(target), verbose=False)


def main() -> None:
    target, twin, source = map(Path, sys.argv[1:])
    sys.path.insert(0, str(source))
    import make_models

    # The weights are about to be replaced, so batch norms need no calibration.
    make_models.cnn = lambda application, _: application(weights=None, classifier_activation=None)
    export(make_models.MODELS[twin.name](np.random.default_rng()), twin, target)


if __name__ == "__main__":
    main()
