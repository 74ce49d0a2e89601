import json
import os

import numpy as np
import pytest
from conftest import DIGITS, node, placeholder

MODEL, PIXELS = "model.pbtxt", f"{DIGITS}/pixels.csv"


@pytest.fixture(autouse=True)
def dense_model(cli):
    values = np.random.default_rng(0).standard_normal(64 * 80).round(4).tolist()
    shape = "tensor_shape { dim { size: 64 } dim { size: 80 } }"
    tensor = f"tensor {{ dtype: DT_FLOAT {shape} float_val: {values} }}"
    value = f"attr {{ key: 'value' value {{ {tensor} }} }}"
    nodes = placeholder("pixels", "FLOAT", 64), node("w", "Const", more=value)
    cli.write(MODEL, "".join(nodes) + node("scores", "MatMul", "pixels", "w"))


def test_quantize_reports_what_the_written_model_does(cli):
    done = cli("quantize", MODEL, "--calibrate", PIXELS, "--output", "q", "--rows", 9999, "--json")
    assert done.status == 0, done.err
    report = json.loads(done.out)
    before, after = (np.array(cli.run(m, PIXELS).column("scores")) for m in (MODEL, "q"))
    error = np.linalg.norm(after - before) / np.linalg.norm(before)
    assert 0 < error <= 0.025
    assert np.isclose(report["error"], error, rtol=0.01)
    same = np.mean(after.argmax(1) == before.argmax(1))
    assert np.isclose(report["same_top_class"]["scores"], same)
    assert report["quantized"]["bytes"] == os.path.getsize("q/saved_model.pb")
    assert report["quantized"]["bytes"] < report["original"]["bytes"]


def test_quantize_says_when_it_samples_and_when_it_cannot(cli):
    words = "quantize", MODEL, "--calibrate", PIXELS, "--rows", 2, "--batch-size", 1, "--output"
    done = cli(*words, "q")
    assert "a sample of 2 of the" in done.err
    assert "layers in bytes" in done.out
    cli(*words, "q").refused("holds a model already")
    cli(*words, "exact", "--max-error", 1e-12).refused("Allow more")
    assert not os.path.exists("exact")


def test_an_unwritable_cache_is_mentioned_and_changes_nothing(cli):
    done = cli.run(MODEL, PIXELS, "--cache", cli.write("file", ""))
    assert "nothing can be added to the cache" in done.err
    assert done.out == cli.run(MODEL, PIXELS).out
