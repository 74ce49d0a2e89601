"""models.py CONFORMANCE PROGRAM CORPUS...: the recorded models, through run_model.exe under Wine.

The corpus's own runner judges the results. Only the way to the library is replaced.
"""

import gzip
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

CONFORMANCE, PROGRAM = (Path(word).resolve() for word in sys.argv[1:3])
sys.path.insert(0, str(CONFORMANCE))
import run_models  # noqa: E402
from tfc import STORAGE, STRING, Value  # noqa: E402


def number(value):
    return struct.pack("<q", value)


def text(value):
    data = value.encode() if isinstance(value, str) else value
    return number(len(data)) + data


def listed(items, encode):
    return number(len(items)) + b"".join(map(encode, items))


def output(name):
    operation, index = name.rsplit(":", 1)
    return text(operation) + number(int(index))


def feed(entry):
    name, value = entry
    array = value.array
    data = b"".join(map(text, array.flat)) if value.dtype == STRING else array.tobytes()
    return output(name) + number(value.dtype) + listed(array.shape, number) + data


class Model:
    def __init__(self, _library, case, path):
        self.process = subprocess.Popen(
            ["wine", PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        if case["kind"] == "saved_model":
            self.send(text("Z:" + str(path).replace("/", "\\")) + listed(case["tags"], text))
        else:
            self.send(text(path.read_bytes()) + number(0))

    def send(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def number(self):
        if not (data := self.process.stdout.read(8)):
            raise ValueError(f"the program ended with {self.process.wait()}")
        return struct.unpack("<q", data)[0]

    def text(self):
        return self.process.stdout.read(self.number())

    def tensor(self):
        dtype = self.number()
        shape = [self.number() for _ in range(self.number())]
        if dtype == STRING:
            flat = np.array([self.text() for _ in range(int(np.prod(shape)))], dtype=object)
        else:
            flat = np.frombuffer(self.text(), STORAGE[dtype])
        return Value(dtype, flat.reshape(shape))

    def run(self, feeds, fetches, targets):
        request = listed(feeds.items(), feed) + listed(fetches, output) + listed(targets, text)
        self.send(number(1) + request)
        return [self.tensor() for _ in fetches]

    def close(self):
        self.process.communicate(number(0))
        if self.process.returncode != 0:
            raise ValueError(f"the program ended with {self.process.returncode}")


def main():
    run_models.Model = Model
    manifests = [
        each for name in sys.argv[3:] for each in (CONFORMANCE / name).glob("*/case.json.gz")
    ]
    failed = 0
    for manifest in sorted(manifests):
        case = json.loads(gzip.decompress(manifest.read_bytes()))
        if problem := run_models.check(None, case, manifest.parent):
            print(f"FAIL {manifest.parent.name}: {problem}")
            failed += 1
    print(f"{len(manifests) - failed} passed, {failed} failed")
    return os.EX_OK if manifests and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
