"""Times a tokenizer as driver/main.cc would: python -m compare.text_user PACKAGE MODEL BATCH OUT"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from compare.peer import median_seconds


def load(package: str, model: str) -> Callable[[Any], dict[str, Any]]:
    if package == "anabranch":
        import anabranch

        ours = anabranch.load(model).signatures["serving_default"]
        return lambda x: ours(x)
    import tensorflow as tf
    import tensorflow_text  # noqa: F401

    theirs = tf.saved_model.load(model)
    return lambda x: theirs.signatures["serving_default"](x=tf.constant(x))


def main() -> None:
    package, model, batch, output = sys.argv[1:]
    sentences = json.loads(Path(model).with_name("sentences.json").read_text())
    encoded = np.array([each.encode() for each in sentences], object)
    batches = [encoded[i : i + int(batch)] for i in range(0, len(encoded), int(batch))]
    tokenize = load(package, model)
    results = [tokenize(x) for x in batches]
    np.concatenate([each[name] for each in results for name in sorted(each)], dtype="f4").tofile(
        output
    )
    print(0, flush=True)

    def run() -> None:
        for x in batches:
            tokenize(x)

    for duration in sys.stdin:
        print(median_seconds(run, float(duration)), flush=True)


if __name__ == "__main__":
    main()
