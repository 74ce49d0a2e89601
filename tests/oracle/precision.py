"""What narrow numbers do to published models: precision.py SENTENCES PHOTOS

SENTENCES is a file with one on each line, and PHOTOS a folder. It needs the benchmark's Python,
with bench and build/python on its path. A row has the measure for bf16, int8 and quantize; then
the last's layers, its gains in size and time, and the measure for it in TensorFlow.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import anabranch
import numpy as np
import tensorflow as tf
import transformers
from compare.pretrained import SIDE, resnet50
from PIL import Image


def export_text_model(folder, kind, name, finish):
    """Returns its tokenizer."""
    model = getattr(transformers, kind).from_pretrained(name)
    spec = tf.TensorSpec([None, None], tf.int32, "x")
    serve = tf.function(lambda x: {"y": finish(model(x))}, input_signature=[spec])
    module = tf.Module()
    module.weights = list(model.weights)
    tf.saved_model.save(module, folder, {"serving_default": serve})
    return transformers.AutoTokenizer.from_pretrained(name)


def crops(path):
    """The whole photo, and three quarters of it from each corner."""
    image = Image.open(path).convert("RGB")
    corners = [(x / 4, y / 4, (x + 3) / 4, (y + 3) / 4) for x in (0, 1) for y in (0, 1)]
    for box in [(0, 0, 1, 1), *corners]:
        part = image.resize((SIDE, SIDE), box=tuple(np.multiply(box, image.size * 2)))
        yield np.float32(part)[None]


def same_class(got, want):
    return f"{np.mean(got.argmax(1) == want.argmax(1)):.1%}"


def least_cosine(got, want):
    got, want = (y / np.linalg.norm(y, axis=1, keepdims=True) for y in (got, want))
    return f"{(got * want).sum(1).min():.4f}"


def quantize(folder, inputs):
    """Returns the new model's folder, and the command's report."""
    rows, output = Path(f"{folder}.jsonl"), f"{folder}.quantized"
    rows.write_text("".join(json.dumps(x[0].tolist()) + "\n" for x in inputs))
    words = ["quantize", folder, "--calibrate", rows, "--output", output, "--batch-size", "1"]
    command = [sys.executable, "-m", "anabranch", *words, "--json"]
    return output, json.loads(subprocess.check_output(command))


def report(name, folder, groups, measure):
    """Every fifth group of inputs is for calibration, and the others are measured."""
    quantized, outcome = quantize(folder, [x for group in groups[::5] for x in group])
    inputs = [x for i, group in enumerate(groups) if i % 5 != 0 for x in group]
    models = [anabranch.load(folder, precision=each) for each in ("f32", "bf16", "int8")]
    models.append(anabranch.load(quantized))
    exact, *narrow = (np.concatenate([model(x) for x in inputs]) for model in models)
    cells = [name, f"{len(inputs):,}", measure.__name__, *(measure(y, exact) for y in narrow)]
    cells.append(f"{outcome['quantized_layers']} of {outcome['layers']}")
    for key in "bytes", "seconds":
        cells.append(f"{outcome['original'][key] / outcome['quantized'][key]:.2f}x")
    loaded = tf.saved_model.load(quantized)
    theirs = [loaded.signatures["serving_default"](x=tf.constant(x))["y"] for x in inputs[:50]]
    cells.append(measure(np.concatenate(theirs), exact[:50]))
    print(f"| {' | '.join(cells)} |", flush=True)


TEXT_MODELS = [
    (
        "TFBertModel",
        "sentence-transformers/all-MiniLM-L6-v2",
        lambda y: tf.reduce_mean(y.last_hidden_state, 1),
        least_cosine,
    ),
    (
        "TFDistilBertForSequenceClassification",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        lambda y: y.logits,
        same_class,
    ),
]

if __name__ == "__main__":
    sentences = Path(sys.argv[1]).read_text().splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        for kind, name, finish, measure in TEXT_MODELS:
            tokenizer = export_text_model(f"{scratch}/{kind}", kind, name, finish)
            tokens = [[np.int32([tokenizer(sentence)["input_ids"]])] for sentence in sentences]
            report(name, f"{scratch}/{kind}", tokens, measure)
        resnet50().export(f"{scratch}/resnet", verbose=False)
        photos = [list(crops(path)) for path in sorted(Path(sys.argv[2]).iterdir())]
        report("microsoft/resnet-50", f"{scratch}/resnet", photos, same_class)
