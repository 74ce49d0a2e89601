#!/usr/bin/env python3
"""cluster.py ANABRANCH: the model of ./digits gives its results alone and on two workers."""

import csv
import json
import math
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path


def probabilities(anabranch, *options):
    command = [anabranch, "run", "digits/model", "--input", "digits/pixels.npy", "--format", "csv"]
    done = subprocess.run([*command, *options], stdout=subprocess.PIPE, text=True, check=True)
    return [float(cell) for row in list(csv.reader(done.stdout.splitlines()))[1:] for cell in row]


def recorded():
    data = Path("digits/probabilities.npy").read_bytes()
    return memoryview(data[data.index(b"\n") + 1 :]).cast("f").tolist()


def check(values):
    for got, wanted in zip(values, recorded(), strict=True):
        assert math.isclose(got, wanted, abs_tol=1e-5), (got, wanted)


def main(anabranch):
    check(probabilities(anabranch))
    with ExitStack() as stack:
        cluster = Path(stack.enter_context(tempfile.TemporaryDirectory()), "cluster.json")
        cluster.write_text(json.dumps({"worker": ["127.0.0.1:0"] * 2}))
        addresses = []
        for task in "01":
            command = [anabranch, "worker", "--cluster", cluster, "--task", task]
            worker = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(worker.terminate)
            addresses.append(worker.stdout.readline().split("grpc://")[1].strip())
        cluster.write_text(json.dumps({"worker": addresses}))
        check(probabilities(anabranch, "--cluster", cluster))
    print("The digits model gives TensorFlow's results, alone and on two workers")


if __name__ == "__main__":
    main(sys.argv[1])
