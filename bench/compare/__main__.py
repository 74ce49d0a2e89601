"""Measures, prints the results, and rewrites them in docs/performance.md. Run by `make bench`."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from compare.cluster import cluster
from compare.doors import python, streaming, tflite
from compare.latency import latency, wide
from compare.litert import litert
from compare.machine import machine
from compare.models import MODELS
from compare.narrow import precision, quantized
from compare.packages import packages
from compare.report import publish
from compare.server import overload, server, versions
from compare.serving import compiling, eager, idle, scaling, shapes
from compare.setting import Setting
from compare.startup import graph_size, sharing, startup
from compare.text import tokenizers
from compare.third_party import third_party
from compare.trained import trained
from compare.training import training
from compare.transfer import transfer
from compare.xla import generate, jax

# Each gives its Markdown, or None if what it needs is absent.
SECTIONS: dict[str, Callable[[Setting], str | None]] = {
    section.__name__: section
    for section in (
        machine,
        latency,
        wide,
        trained,
        third_party,
        jax,
        generate,
        tokenizers,
        precision,
        quantized,
        startup,
        sharing,
        eager,
        scaling,
        shapes,
        compiling,
        graph_size,
        idle,
        server,
        versions,
        overload,
        training,
        transfer,
        cluster,
        python,
        tflite,
        litert,
        streaming,
        packages,
    )
}
PATHS = ("library", "cli", "tensorflow", "cache", "source", "third-party")


def main() -> None:
    parser = argparse.ArgumentParser(prog="compare", description=__doc__)
    for name in PATHS:
        parser.add_argument(f"--{name}", type=lambda path: Path(path).absolute(), required=True)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--models", nargs="+", choices=MODELS, help="leaves the document alone")
    parser.add_argument("--rounds", type=int, default=5)
    options = vars(parser.parse_args())
    sections, chosen = options.pop("sections"), options.pop("models")
    with tempfile.TemporaryDirectory() as scratch:
        models = [MODELS[name] for name in chosen or MODELS]
        setting = Setting(scratch=Path(scratch), models=models, **options)
        for section in sections:
            start = time.monotonic()
            text = SECTIONS[section](setting)
            print(f"## {section} ({time.monotonic() - start:.0f} s)")
            print(f"\n{text or 'Skipped: its models are absent.'}\n", flush=True)
            if text and not chosen:
                publish(section, text)


if __name__ == "__main__":
    main()
