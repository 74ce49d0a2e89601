"""Runs fuzzers from seeds and reports their coverage: run.py BUILD_FOLDER [TARGET[=SECONDS] ...]

Corpora, logs and the inputs that fail stay in BUILD_FOLDER/fuzz. With --seeds in place of the
targets, it only runs each seed once, which any build can.
"""

import gzip
import io
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import threading
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
DIGITS, DATA = ROOT / "examples" / "digits", ROOT / "tests" / "data"
READERS = [
    "saved_model",
    "graph",
    "checkpoint",
    "tflite",
    "tflite_c",
    "stablehlo",
    "npy",
    "csv",
    "wav",
    "example",
    "image",
    "media",
    "tfrecord",
    "tokenizer",
    "cache",
    "chunked",
    "records",
    "rest",
    "grpc",
]
SEEDING = threading.Lock()  # Two targets share the converted models.


def files(folder, pattern):
    return [path.read_bytes() for path in sorted(folder.glob(pattern))]


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def field(number, payload):
    return bytes([number << 3 | 2, len(payload)]) + payload


def example(name=b"a"):
    lists = {
        name: field(2, field(1, bytes(8))),
        b"b": field(3, field(1, b"\1\2")),
        b"c": field(1, field(1, b"x")),
    }
    return field(
        1, b"".join(field(1, field(1, key) + field(2, value)) for key, value in lists.items())
    )


def sound(file):
    with wave.open(file, "wb") as out:
        out.setparams((2, 2, 8000, 0, "NONE", ""))
        out.writeframes(bytes(range(64)))


def converted(scratch):
    """The TFLite test models as SavedModels, which have most kinds of node."""
    for model in sorted((DATA / "tflite").glob("*.tflite")):
        folder = scratch / "converted" / model.stem
        if not folder.exists():
            subprocess.check_output([ROOT / "build/bin/anabranch", "convert", model, folder])
        yield (folder / "saved_model.pb").read_bytes()


def inner(message, wanted):
    """The first field of that number, in a message that has none of fixed size."""
    stream = io.BytesIO(message)

    def varint(shift=0):
        byte = stream.read(1)[0]
        return (byte & 0x7F) << shift | (varint(shift + 7) if byte & 0x80 else 0)

    while True:
        tag, length = varint(), varint()
        value = stream.read(length if tag & 7 == 2 else 0)
        if tag >> 3 == wanted:
            return value


def chunked():
    """A model whose graph, and a constant's contents, are parts of their own."""

    def path(*steps):
        return b"".join(field(1, step) for step in steps)

    graph = path(b"\x08\2", b"\x18\0", b"\x08\2")
    contents = path(
        b"\x08\1", b"\x18\0", b"\x08\5", field(2, field(1, b"value")), b"\x08\x08", b"\x08\4"
    )
    parts = field(2, graph + field(3, b"\x08\1")) + field(2, graph + contents + field(3, b"\x08\2"))
    offsets = b"".join(field(2, bytes([0x18, 64 + i])) for i in range(3))
    node = field(1, field(1, b"c") + field(2, b"Const"))
    records = [
        field(2, field(1, field(4, b"serve"))),
        node,
        bytes(4),
        offsets + field(3, b"\x08\0" + parts),
    ]
    return bytes([len(records), 0, len(records), *map(len, records)]) + b"".join(records)


def rest_requests():
    inputs = {
        "serving_default": [[1, 2.5e3, float("nan")]],
        "pair": [{"a": 1, "b": [1, 2]}],
        "text": ["a\n\u00e9", {"b64": "/wA="}],
        "bool": [True],
        "float16": [[], []],
        "uint64": [1],
    }
    for name, value in inputs.items():
        for key in ("instances", "inputs"):
            yield b"\0" + json.dumps({"signature_name": name, key: value}).encode()
    for method, name in enumerate(("classify", "regress"), 1):
        body = {
            "signature_name": name,
            "context": {"shift": 1},
            "examples": [{"x": [1.5], "s": ""}],
        }
        yield bytes([method]) + json.dumps(body).encode()
    yield b"\x81" + gzip.compress(b'{"inputs": [[1, 2, 3]]}')


def grpc_requests():
    def spec(signature):
        return field(1, field(1, b"model") + field(3, signature))

    shape = field(2, field(2, b"\x08\2"))
    tensors = {
        b"float32": b"\x08\1" + field(5, bytes(8)),
        b"float64": b"\x08\2" + field(4, bytes(16)),
        b"int32": b"\x08\3" + field(7, b"\1"),
        b"text": b"\x08\7" + field(8, b"a"),
        b"bool": b"\x08\x0a" + field(11, b"\1\0"),
    }
    for name, tensor in tensors.items():
        yield b"\0" + spec(name) + field(2, field(1, b"x") + field(2, tensor + shape))
    one = field(1, field(1, field(1, b"x") + field(2, field(2, field(1, bytes(4))))))
    yield b"\1" + spec(b"classify") + field(2, field(1, field(1, one)))
    examples = field(2, field(2, field(1, one) + field(2, example())))
    yield b"\2" + spec(b"regress") + examples
    yield b"\3" + field(1, spec(b"regress") + field(2, b"tensorflow/serving/regress")) + examples
    yield b"\4" + spec(b"") + field(2, b"signature_def")


def seeds(target, scratch):
    array = np.arange(6).reshape(3, 2)
    arrays = [array, array.astype(">f4", "F"), array[:, 0].astype("U3"), array[:, 0] > 0]
    bitmap = b"BM" + struct.pack("<IIIIiiHH", 70, 0, 54, 40, 2, 2, 1, 24) + bytes(40)
    gif = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
    jpeg = b"\xff\xd8\xff\xe1\0\4\xff\xd9\xff\0\xff\xd9"
    png = b"\x89PNG\r\n\x1a\n\0\0\0\0IEND\0\0\0\0"
    tables = [
        'Title\nage;name;x_0;x_1\n1;"a""b";1,5;2\n',
        "1,2\r\n3,4e1\n",
        '{"age":1,"name":"a","x":[1,2]}\n',
        "[[1,2],[3,4]]",
    ]
    return {
        "cache": lambda: [bytes(i) + b"\1" for i in range(0, 80, 4)] + [bytes(1)],
        "checkpoint": lambda: (
            files(DATA / "checkpoints", "v[12][-.][0i]*") + files(DIGITS, "model/*/*.index")
        ),
        "chunked": lambda: [chunked(), b"\0" + (DATA / "deployed/records.riegeli").read_bytes()],
        "csv": lambda: [
            (text + "\n" * i).encode(code)
            for text in tables
            for i in range(4)
            for code in ("utf-8", "utf-16")
        ],
        "example": lambda: [example()],
        "graph": lambda: [inner(inner(model, 2), 2) for model in converted(scratch)],
        "grpc": grpc_requests,
        "image": lambda: [bitmap, gif],
        "media": lambda: [(written(sound) + bitmap + jpeg + png) + bytes(i) for i in range(2)],
        "npy": lambda: [
            written(lambda file, a=a, save=save: save(file, a)) + bytes(i)
            for a in arrays
            for save in (np.save, np.savez_compressed)
            for i in range(4)
        ],
        "ops": lambda: [struct.pack(">H", op) + bytes(40) for op in range(1000)],
        "records": lambda: [
            bytes([kind]) + (DATA / "deployed" / name).read_bytes()
            for kind, name in ((0, "records"), (2, "records.gz"), (5, "lines.z"), (6, "lines.gz"))
        ],
        "rest": rest_requests,
        "saved_model": lambda: [*converted(scratch), *files(DIGITS, "model/saved_model.pb")],
        "stablehlo": lambda: files(DATA / "jax", "*/*.jax") + files(DATA / "jax", "*/*.mlirbc"),
        "tfrecord": lambda: [example(name) for name in (b"x", b"age", b"name", b"pixels", b"text")],
        "tflite": lambda: files(DATA / "tflite", "*.tflite"),
        "tflite_c": lambda: files(DATA / "tflite", "*.tflite"),
        "tokenizer": lambda: files(DATA / "text", "*.model"),
        "wav": lambda: [written(sound)],
    }[target]()


def write_seeds(scratch, target):
    corpus = scratch / target
    corpus.mkdir(parents=True, exist_ok=True)
    with SEEDING:
        for number, seed in enumerate(seeds(target, scratch)):
            (corpus / f"seed-{number}").write_bytes(seed)
    return corpus


def replay_seeds(build):
    with tempfile.TemporaryDirectory() as scratch:
        for target in ("ops", *READERS):
            write_seeds(Path(scratch), target)
        command = [build / "tests" / "fuzz_test", "--gtest_filter=Fuzz.EverySeedRuns"]
        return subprocess.call(command, env={**os.environ, "FUZZ_SEEDS": scratch}, cwd=ROOT)


def fuzz(build, target, seconds):
    scratch = build / "fuzz"
    corpus = write_seeds(scratch, target)
    log = scratch / f"{target}.log"
    options = [
        f"-max_total_time={seconds}",
        "-timeout=20",
        f"-artifact_prefix={corpus}-",
        *os.environ.get("FUZZ_FLAGS", "").split(),
    ]
    environment = {"UBSAN_OPTIONS": "halt_on_error=1", **os.environ, "FUZZ_TARGET": target}
    status = subprocess.call(
        [build / "tests" / "fuzzer", *options, corpus],
        env=environment,
        stderr=log.open("w"),
        cwd=ROOT,
    )
    runs, edges = (
        [(0, 0), *re.findall(r"#(\d+)\W.*? cov: (\d+)", log.read_text(errors="replace"))]
    )[-1]
    result = f"FAILED: see {log}" if status else "clean"
    print(f"| `{target}` | {seconds} | {int(runs):,} | {int(edges):,} | {result} |", flush=True)
    return status


if __name__ == "__main__":
    if sys.argv[2:] == ["--seeds"]:
        sys.exit(replay_seeds(Path(sys.argv[1]).resolve()))
    jobs = [(*word.split("="), 600)[:2] for word in sys.argv[2:] or ["ops=1800", *READERS]]
    print("| Fuzzer | Seconds | Inputs | Edges covered | Result |\n|---|--:|--:|--:|---|")
    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count()))) as pool:
        sys.exit(any(list(pool.map(lambda job: fuzz(Path(sys.argv[1]).resolve(), *job), jobs))))
