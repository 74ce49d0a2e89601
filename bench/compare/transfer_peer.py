"""Keras's side of the transfer: python -m compare.transfer_peer PHOTOS EPOCHS TUNED INPUT OUTPUT

It prints the seconds in `fit`, in its first epoch, and the validation accuracy. OUTPUT gets what
TensorFlow makes of INPUT with the model TUNED.
"""

import sys
import time

import keras
import numpy as np
import tensorflow as tf

from compare.pretrained import SIDE, resnet50


def main() -> None:
    photos, epochs, tuned, input_file, output_file = sys.argv[1:]
    loaded = tf.saved_model.load(tuned)
    (scores,) = loaded.signatures["serving_default"](x=tf.constant(np.load(input_file))).values()
    np.save(output_file, scores.numpy())

    base = resnet50()
    base.trainable = False
    head = keras.layers.Dense(3, "softmax")
    model = keras.Model(base.input, head(base.get_layer("features").output))
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    train, test = (
        keras.utils.image_dataset_from_directory(
            f"{photos}/{part}", image_size=(SIDE, SIDE), verbose=False
        ).cache()
        for part in ("train", "test")
    )
    times = [time.perf_counter()]
    timer = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: times.append(time.perf_counter())
    )
    history = model.fit(
        train, validation_data=test, epochs=int(epochs), shuffle=False, verbose=0, callbacks=[timer]
    )
    print(times[-1] - times[0], times[1] - times[0], history.history["val_accuracy"][-1])


if __name__ == "__main__":
    main()
