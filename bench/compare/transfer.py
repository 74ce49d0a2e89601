"""A pretrained ResNet-50 learns three new classes, against Keras's `fit` with a frozen base."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from compare.report import duration, ratio, table
from compare.setting import OURS, Setting
from compare.worker import pinned

EPOCHS = 10
PHOTOS = {"train": 80, "test": 20}  # Of each class.


def draw(kind: str, random: np.random.Generator) -> Image.Image:
    """Some shapes of one kind, in any colours, on noise."""
    image = Image.fromarray(random.integers(0, 256, (8, 8, 3), np.uint8)).resize((320, 240))
    pen = ImageDraw.Draw(image)
    for _ in range(random.integers(2, 8)):
        circle = (*random.integers(30, (290, 210)).tolist(), int(random.integers(15, 50)))
        sides = {"discs": 40, "squares": 4, "triangles": 3}[kind]
        colour = tuple(random.integers(0, 256, 3).tolist())
        pen.regular_polygon(circle, sides, int(random.integers(360)), colour)
    return image


def write_photos(root: Path) -> None:
    random = np.random.default_rng(0)
    for part, count in PHOTOS.items():
        for kind in ("discs", "squares", "triangles"):
            (root / part / kind).mkdir(parents=True)
            for i in range(count):
                draw(kind, random).save(root / part / kind / f"{i}.jpg")


def call(*words: object, onednn: str = "0") -> str:
    environment = os.environ | {"TF_ENABLE_ONEDNN_OPTS": onednn, "TF_CPP_MIN_LOG_LEVEL": "3"}
    return subprocess.check_output([*pinned(2), *map(str, words)], env=environment, text=True)


def transfer(setting: Setting) -> str:
    model = setting.pretrained()
    photos, tuned, x, y = (setting.scratch / name for name in ("photos", "tuned", "x.npy", "y.npy"))
    write_photos(photos)
    start = time.perf_counter()
    options = ["--new-head", "--input", photos / "train", "--validation", photos / "test"]
    call(setting.cli, "train", model, *options, "--epochs", EPOCHS, "--output", tuned)
    ours = time.perf_counter() - start
    with open(tuned / "history.csv") as file:
        our_accuracy = float(list(csv.DictReader(file))[-1]["validation_accuracy"])

    tests = sorted(photos.glob("test/*/*"))[::5]
    np.save(x, np.array([Image.open(path).resize((224, 224)) for path in tests], np.float32))
    peer = [sys.executable, "-m", "compare.transfer_peer", photos, EPOCHS, tuned, x, y]
    theirs, first, accuracy = min(tuple(map(float, call(*peer, onednn=on).split())) for on in "01")
    call(setting.cli, "run", tuned, "--input", x, "--output", setting.scratch / "scores")
    difference = np.abs(np.load(setting.scratch / "scores/y.npy") - np.load(y)).max()
    if not difference < 1e-4:
        raise RuntimeError(f"TensorFlow's outputs of the tuned model differ by {difference}")
    rows = [
        [f"{OURS}, the whole command", duration(ours), f"{our_accuracy:.0%}", ""],
        ["Keras, `fit` alone", duration(theirs), f"{accuracy:.0%}", ratio(theirs / ours)],
        ["Keras, its first epoch", duration(first), "", ratio(first / ours)],
    ]
    agreement = (
        f"TensorFlow's outputs of the tuned model differ from ours by at most {difference:.0e}."
    )
    return table(["", "Time", "Validation accuracy", "Ratio"], rows) + "\n\n" + agreement
