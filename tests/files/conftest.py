"""The command line on files that other programs write. Most models give their inputs back."""

import json
import os
import subprocess
from dataclasses import dataclass

import pytest

PROGRAM = os.path.abspath(os.environ.get("ANABRANCH", "build/bin/anabranch"))
DIGITS = os.path.abspath("examples/digits")
TFLITE = os.path.abspath("tests/data/tflite")


def node(name, op, *inputs, dtype="FLOAT", more=""):
    edges = " ".join(f"input: '{each}'" for each in inputs)
    types = " ".join(f"attr {{ key: '{k}' value {{ type: DT_{dtype} }} }}" for k in ("T", "dtype"))
    return f"node {{ name: '{name}' op: '{op}' {edges} {types} {more} }}\n"


def placeholder(name, dtype, *row):
    dims = " ".join(f"dim {{ size: {size} }}" for size in (-1, *row))
    shape = f"attr {{ key: 'shape' value {{ shape {{ {dims} }} }} }}"
    return node(name, "Placeholder", dtype=dtype, more=shape)


def echo(name, dtype, *row):
    """An input, and an output with an s after its name."""
    return placeholder(name, dtype, *row) + node(f"{name}s", "Identity", name, dtype=dtype)


TEXT = echo("text", "STRING")
TRIPLES = echo("x", "FLOAT", 3)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.split("\n") if line]

    def column(self, name, status=0):
        assert self.status == status, self.err
        return [row[name] for row in self.rows]

    def refused(self, *words):
        assert self.status == 1, self.out + self.err
        for word in words:
            assert word in self.err


class Cli:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def __call__(self, *words, stdin=b""):
        done = subprocess.run(
            [PROGRAM, *map(str, words)], input=stdin, capture_output=True, timeout=120
        )
        return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())

    def model(self, model):
        return self.write("model.pbtxt", model) if model.startswith("node") else model

    def run(self, model, path, *more, stdin=b""):
        return self(
            "run", self.model(model), "--input", path, "--format", "jsonl", *more, stdin=stdin
        )

    def table(self, model, text, *more, name="rows.csv"):
        return self.run(model, self.write(name, text), *more)

    def measure(self, *words):
        """Also gives the peak of its memory, in MiB."""
        with open("out", "wb") as out, open("err", "wb") as err:
            # A child of this process would start with its memory.
            status = subprocess.call(
                ["time", "-qo", "peak", "-f", "%M", PROGRAM, *map(str, words)],
                stdout=out,
                stderr=err,
            )
        out, err, peak = ((self.folder / name).read_text() for name in ("out", "err", "peak"))
        return Outcome(status, out, err), 0 if os.environ.get("SANITIZE") else int(peak) / 1024


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cli(tmp_path)
