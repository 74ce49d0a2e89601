#!/usr/bin/env python3
"""Trains the digits model, and writes it and its held-out rows beside this script.

Needs TensorFlow 2.19 and scikit-learn. README.md credits the data.
"""

import shutil
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

HERE = Path(__file__).parent
HELD_OUT = 359  # A fifth, and odd, so that two replicas get unequal shares.


def network() -> keras.Model:
    pixels = keras.Input((64,))
    x = layers.Reshape((8, 8, 1))(layers.Rescaling(1 / 16)(pixels))
    x = layers.Conv2D(16, 3, padding="same", activation="relu")(x)
    x = layers.MaxPooling2D()(layers.Conv2D(32, 3, padding="same", activation="relu")(x))
    return keras.Model(pixels, layers.Dense(10, activation="softmax")(layers.Flatten()(x)))


def save(model: keras.Model, folder: Path) -> None:
    def serve(pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"probabilities": model(pixels, training=False)}

    signature = [tf.TensorSpec((None, 64), tf.float32, name="pixels")]
    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    shutil.rmtree(folder, ignore_errors=True)
    tf.saved_model.save(module, str(folder), tf.function(serve, input_signature=signature))


def main() -> None:
    keras.utils.set_random_seed(0)
    pixels, labels = load_digits(return_X_y=True)
    train_pixels, test_pixels, train_labels, test_labels = train_test_split(
        pixels.astype(np.float32), labels.astype(np.int32), test_size=HELD_OUT, random_state=0
    )
    model = network()
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(train_pixels, train_labels, epochs=30, verbose=0)
    print(f"held-out accuracy: {model.evaluate(test_pixels, test_labels, verbose=0)[1]:.2%}")

    save(model, HERE / "model")
    np.save(HERE / "train_pixels.npy", train_pixels)
    np.save(HERE / "train_labels.npy", train_labels)
    np.save(HERE / "pixels.npy", test_pixels)
    np.save(HERE / "labels.npy", test_labels)
    np.save(HERE / "probabilities.npy", model(test_pixels).numpy())
    rows = test_pixels[:10].astype(int)
    header = ",".join(f"pixels_{i}" for i in range(64))
    np.savetxt(HERE / "pixels.csv", rows, "%d", ",", header=header, comments="")
    np.savetxt(HERE / "pixels.jsonl", rows, '{"pixels":[' + ",".join(["%d"] * 64) + "]}")
    for row, (image, label) in enumerate(zip(rows, test_labels, strict=False)):
        grey = np.rint(image * 255 / 16).astype(np.uint8).reshape(8, 8, 1)
        tf.io.write_file(str(HERE / "images" / f"{row}-is-{label}.png"), tf.io.encode_png(grey))


if __name__ == "__main__":
    main()
