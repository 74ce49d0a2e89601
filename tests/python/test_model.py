import os
import signal
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import anabranch as ab
import numpy as np
import pytest

MODEL = "examples/digits/model"
PIXELS, LABELS, EXPECTED = (
    np.load(f"examples/digits/{name}.npy") for name in ("pixels", "labels", "probabilities")
)


def node(name, op, *inputs, dtype="DT_FLOAT", more=""):
    edges = " ".join(f"input: '{each}'" for each in inputs)
    attrs = " ".join(f"attr {{ key: '{key}' value {{ type: {dtype} }} }}" for key in ("T", "dtype"))
    return f"node {{ name: '{name}' op: '{op}' {edges} {attrs} {more} }}\n"


def graph(folder, *nodes):
    (folder / "graph.pbtxt").write_text("".join(nodes))
    return folder / "graph.pbtxt"


@pytest.fixture
def slow(tmp_path):
    """A thousand products, and an input that makes them take many seconds."""
    products = [node(f"n{i + 1}", "MatMul", f"n{i}", "n0") for i in range(1000)]
    return graph(tmp_path, node("n0", "Placeholder"), *products), np.eye(1000, dtype=np.float32)


@pytest.mark.parametrize("replicas", [1, 3])
def test_takes_arrays_by_position_or_name(replicas):
    model = ab.load(MODEL, replicas=replicas)
    for result in (
        model(PIXELS),
        model(pixels=PIXELS.tolist()),
        model({"pixels": PIXELS.astype(">f8", "F")}),
    ):
        np.testing.assert_allclose(result, EXPECTED, atol=1e-5)
    assert list(model.signatures["serving_default"](PIXELS[:1])) == ["probabilities"]
    assert "serving_default(pixels: float32[?,64]) -> (probabilities: float32[?,10])" in repr(model)


def test_results_outlive_the_model_and_inputs_are_let_go():
    pixels = PIXELS.copy()
    references = sys.getrefcount(pixels)
    result = ab.load(MODEL)(pixels)
    assert sys.getrefcount(pixels) == references
    assert not result.flags.owndata
    np.testing.assert_allclose(result, EXPECTED, atol=1e-5)


def test_errors_are_ordinary_exceptions():
    model = ab.load(MODEL)
    with pytest.raises(FileNotFoundError, match="nowhere"):
        ab.load("nowhere")
    with pytest.raises(ValueError, match=r"must be float\[\?,64\]"):
        model(PIXELS[:, :5])
    with pytest.raises(ab.Error, match="'image'"):
        model(image=PIXELS)
    with pytest.raises(ValueError, match="cannot hold"):
        model(np.full((1, 64), 1e300))


def test_strings_keep_their_bytes(tmp_path):
    model = ab.load(
        graph(tmp_path, node("x", "Placeholder", dtype="DT_STRING"), node("y", "StringUpper", "x"))
    )
    assert model([["é a", b"b\0"]]).tolist() == [["é A".encode(), b"B\0"]]


def test_a_model_is_confined_unless_trusted(tmp_path):
    path = graph(tmp_path, node("x", "Placeholder", dtype="DT_STRING"), node("y", "ReadFile", "x"))
    with pytest.raises(PermissionError, match="trust=True"):
        ab.load(path)("LICENSE")
    assert b"Apache" in ab.load(path, trust=True)("LICENSE").item()


def test_loads_other_formats(tmp_path):
    with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as archive:
        archive.add(MODEL, "./" + "long" * 40 + "/1")
    np.testing.assert_allclose(ab.load(tmp_path / "model.tar.gz")(PIXELS), EXPECTED, atol=1e-5)
    assert ab.load("tests/data/tflite/int8.tflite")(np.zeros((3, 6, 5, 2), int)).dtype == np.uint8


def test_ctrl_c_stops_a_run_while_other_threads_go_on(slow):
    model = ab.load(slow[0])
    # The timer can fire only if the run has let go of the GIL.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model(slow[1])
    assert model(np.eye(2)).tolist() == [[1, 0], [0, 1]]


def test_a_timeout_stops_a_run(slow):
    with pytest.raises(TimeoutError):
        ab.load(slow[0], timeout=0.05)(slow[1])


@pytest.mark.parametrize("replicas", [1, 2])
def test_works_in_threads_and_after_fork(replicas):
    model = ab.load(MODEL, replicas=replicas)
    with ThreadPoolExecutor(4) as pool:
        assert all(np.allclose(y, EXPECTED, atol=1e-5) for y in pool.map(model, [PIXELS] * 8))
    if "libasan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("a child may inherit a lock of AddressSanitizer's own allocator")
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(not np.allclose(model(PIXELS), EXPECTED, atol=1e-5))
    assert os.waitpid(child, 0)[1] == 0


def test_fit_trains_and_saves(tmp_path):
    model, seen = ab.load(MODEL, replicas=2), []
    model(PIXELS)
    history = model.fit(
        PIXELS,
        (LABELS + 1) % 10,
        loss="cross-entropy",
        epochs=6,
        learning_rate=0.01,
        on_epoch=seen.append,
    )
    assert seen == history
    assert history[-1].loss < history[0].loss / 10
    assert np.mean(model(PIXELS).argmax(1) == (LABELS + 1) % 10) > 0.9
    model.save(tmp_path)
    np.testing.assert_allclose(ab.load(tmp_path)(PIXELS), model(PIXELS), atol=1e-5)
    name = next(iter(model.variables))
    assert any(
        np.array_equal(value, model.read_variable(name))
        for value in ab.read_checkpoint(tmp_path).values()
    )


def test_carries_the_command_line():
    printed = subprocess.check_output(
        [sys.executable, "-m", "anabranch", "inspect", MODEL], text=True
    )
    assert "probabilities" in printed


def test_fit_gives_a_new_head_names_and_a_curve(tmp_path):
    names = np.where(LABELS % 2, "odd", "even")
    model = ab.load(MODEL, replicas=2)
    history = model.fit(
        PIXELS[:250],
        names[:250],
        new_head=True,
        learning_rate=0.02,
        validation=(PIXELS[250:], names[250:]),
        keep_best=True,
        patience=5,
        class_weights={"odd": 1.1},
        curve=tmp_path / "loss.svg",
    )
    model.save(tmp_path / "tuned")
    assert "polyline" in (tmp_path / "loss.svg").read_text()
    for each in (model, ab.load(tmp_path / "tuned")):
        right = np.take(each.classes, each(PIXELS[250:]).argmax(1)) == names[250:]
        best = min(history, key=lambda epoch: epoch.validation_loss)
        assert right.mean() == pytest.approx(best.validation_accuracy)
        assert right.mean() > 0.85


def test_fit_reads_files_and_warns_of_what_it_skips(tmp_path):
    rows = [",".join(map(str, [*row, label])) for row, label in zip(PIXELS, LABELS, strict=True)]
    header = ",".join([*(f"pixels_{i}" for i in range(64)), "digit"])
    (tmp_path / "rows.csv").write_text("\n".join([header, *rows, "1,2"]))
    with pytest.warns(ab.DataWarning, match="line 361"):
        from_file = ab.load(MODEL).fit(
            tmp_path / "rows.csv", label_column="digit", loss="cross-entropy", on_error="skip"
        )
    assert from_file == ab.load(MODEL).fit(PIXELS, LABELS, loss="cross-entropy")
    with pytest.raises(TypeError, match="epoch"):
        ab.load(MODEL).fit(PIXELS, LABELS, loss="mse", epoch=2)


def test_state_is_kept_until_it_is_reset():
    model = ab.load("tests/data/tflite/rnn.tflite", keep_state=True)
    x = np.full((2, 3, 4), 0.1, np.float32)
    first = model(x)
    assert model.has_recurrent_state
    assert not np.allclose(model(x), first)
    model.reset_state()
    np.testing.assert_array_equal(model(x), first)


def test_inner_inputs_and_quantization(tmp_path):
    path = graph(tmp_path, node("q", "NoSuchOp"), node("x", "Identity", "q"), node("y", "Neg", "x"))
    assert ab.load(path, inputs="x")([1.0]) == [-1]
    (signature,) = ab.load("tests/data/tflite/int8_pixels.tflite").signatures.values()
    assert signature.quantization["x"] == pytest.approx((1 / 255, -128))
