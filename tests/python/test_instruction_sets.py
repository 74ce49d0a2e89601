"""The instruction set is chosen once in a process, so each needs its own."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys, anabranch, numpy
signature, = anabranch.load(sys.argv[1]).signatures.values()
random = numpy.random.default_rng(0)
for _ in range(20):
    inputs = {
        name: random.uniform(-2, 2, [n or 1 for n in spec.shape]).astype(spec.dtype)
        for name, spec in signature.inputs.items()
    }
    print([y.tobytes().hex() for y in signature(inputs).values()])
"""


@pytest.mark.parametrize("name", ["int8", "wide_int8"])
def test_a_full_integer_model_gives_the_same_bits_on_each(name):
    command = [sys.executable, "-c", PROGRAM, f"tests/data/tflite/{name}.tflite"]
    best = subprocess.check_output(command)
    assert len(set(best.splitlines())) > 1
    for isa in "baseline", "sse4", "avx2":
        assert subprocess.check_output(command, env=os.environ | {"ANABRANCH_ISA": isa}) == best
