"""Microsoft's ResNet-50 for ImageNet, in Keras: python -m compare.pretrained FOLDER exports it."""

import sys
from typing import Any

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

SIDE = 224
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def resnet50() -> Any:
    """It takes pixels of 0 to 255."""
    weights = load_file(hf_hub_download("microsoft/resnet-50", "model.safetensors"))
    layers = keras.layers

    def unit(x: Any, name: str, stride: int = 1) -> Any:
        kernel = weights[f"resnet.{name}.convolution.weight"].transpose(2, 3, 1, 0)
        size, filters = kernel.shape[0], kernel.shape[3]
        conv = layers.Conv2D(filters, size, stride, use_bias=False)
        norm = layers.BatchNormalization(epsilon=1e-5)
        x = norm(conv(layers.ZeroPadding2D(size // 2)(x) if size > 1 else x))
        conv.set_weights([kernel])
        parts = ("weight", "bias", "running_mean", "running_var")
        norm.set_weights([weights[f"resnet.{name}.normalization.{part}"] for part in parts])
        return x

    pixels = keras.Input((SIDE, SIDE, 3), name="x")
    x = layers.Normalization(mean=255 * MEAN, variance=(255 * DEVIATION) ** 2)(pixels)
    x = layers.ReLU()(unit(x, "embedder.embedder", 2))
    x = layers.MaxPool2D(3, 2)(layers.ZeroPadding2D()(x))
    for stage, depth in enumerate((3, 4, 6, 3)):
        for block in range(depth):
            name = f"encoder.stages.{stage}.layers.{block}"
            stride = 2 if stage > 0 and block == 0 else 1
            y = layers.ReLU()(unit(x, f"{name}.layer.0"))
            y = unit(layers.ReLU()(unit(y, f"{name}.layer.1", stride)), f"{name}.layer.2")
            x = layers.ReLU()(y + (unit(x, f"{name}.shortcut", stride) if block == 0 else x))
    head = layers.Dense(1000, "softmax")
    scores = head(layers.GlobalAveragePooling2D(name="features")(x))
    head.set_weights([weights["classifier.1.weight"].T, weights["classifier.1.bias"]])
    return keras.Model(pixels, {"y": scores})


if __name__ == "__main__":
    resnet50().export(sys.argv[1], verbose=False)
