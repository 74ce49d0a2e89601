"""Fine-tuning on tables and folders."""

import csv
import os
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from conftest import DIGITS, TFLITE, echo
from PIL import Image

MODEL = f"{DIGITS}/model"
PIXELS, LABELS = (np.load(f"{DIGITS}/{name}.npy") for name in ("pixels", "labels"))
NAMES = {3: "three", 7: "seven", 0: "zero"}
CHOSEN = np.flatnonzero(np.isin(LABELS, list(NAMES)))
SCALE = ["--scale", "16/255"]


def write_folders(root, rows, names=NAMES):
    for row in rows:
        os.makedirs(folder := f"{root}/{names[LABELS[row]]}", exist_ok=True)
        pixels = np.rint(PIXELS[row].reshape(8, 8) * 255 / 16).astype(np.uint8)
        Image.fromarray(pixels).save(f"{folder}/{row}.png")
    return root


def write_table(name, rows, labels):
    frame = pd.DataFrame(PIXELS[rows]).add_prefix("p")
    frame.insert(5, "kind", labels)
    frame.to_csv(name, index=False)
    return name


def train(cli, *options, model=MODEL, output="tuned"):
    outcome = cli("train", model, *options, "--output", output)
    assert outcome.status == 0, outcome.err
    return outcome


def history(folder="tuned"):
    with open(f"{folder}/history.csv") as file:
        return list(csv.DictReader(file))


def accuracy(outcome, wanted):
    return np.mean(
        [got == [want] for got, want in zip(outcome.column("label"), wanted, strict=True)]
    )


@pytest.mark.parametrize("more", [[], ["--only", "*", "--replicas", 2]])
def test_a_new_head_learns_folders_and_names_them(cli, more):
    write_folders("train", CHOSEN[::2])
    write_folders("test", CHOSEN[1::2])
    train(cli, "--input", "train", "--new-head", "--validation", "test", *SCALE, *more)
    assert (cli.folder / "tuned/labels.txt").read_text() == "seven\nthree\nzero\n"
    outcome = cli.run("tuned", "test", "--top", 1, *SCALE)
    right = accuracy(outcome, [file.split("/")[1] for file in outcome.column("file")])
    assert right > 0.9
    assert float(history()[-1]["validation_accuracy"]) == pytest.approx(right)
    assert len(ElementTree.parse("tuned/history.svg").findall("{*}polyline")) == 2
    # The result takes more training, and another head.
    train(cli, "--input", "test", "--loss", "cross-entropy", *SCALE, model="tuned", output="more")
    train(cli, "--input", "test", "--new-head", *SCALE, model="tuned", output="again")


def test_a_tflite_file_gets_a_head(cli):
    x = np.random.default_rng(0).normal(size=(64, 6, 5, 2)).astype(np.float32)
    np.save("x.npy", x + np.arange(64).reshape(-1, 1, 1, 1) % 2)
    np.save("y.npy", np.arange(64) % 2 * 10 + 10)
    for name in ("float16", "int8"):
        options = ["--input", "x.npy", "--labels", "y.npy", "--new-head", "--learning-rate", 0.05]
        train(cli, *options, model=f"{TFLITE}/{name}.tflite", output=name)
        assert accuracy(cli.run(name, "x.npy", "--top", 1), ["10", "20"] * 32) > 0.9


def test_labels_are_a_column_of_names_or_of_numbers(cli):
    names = [NAMES[label] for label in LABELS[CHOSEN]]
    write_table("names.csv", CHOSEN, names)
    train(cli, "--input", "names.csv", "--label-column", "kind", "--new-head")
    assert accuracy(cli.run("tuned", "names.csv", "--column", "p*", "--top", 1), names) > 0.9
    write_table("numbers.csv", CHOSEN, LABELS[CHOSEN])
    train(
        cli,
        "--input",
        "numbers.csv",
        "--label-column",
        "kind",
        "--loss",
        "cross-entropy",
        output="n",
    )
    assert float(history("n")[0]["accuracy"]) > 0.9
    cli(
        "train",
        MODEL,
        "--input",
        "names.csv",
        "--label-column",
        "sort",
        "--column",
        "p*",
        "--new-head",
        "--output",
        "o",
    ).refused("--label-column", "'sort'")


def test_a_new_head_can_be_binary_or_give_numbers(cli):
    write_table("rows.csv", range(300), np.where(LABELS[:300] == 0, "yes", "no"))
    options = [
        "--input",
        "rows.csv",
        "--label-column",
        "kind",
        "--new-head",
        "--learning-rate",
        0.02,
    ]
    for loss in ("binary-cross-entropy", "mse"):
        train(cli, *options, "--loss", loss, output=loss)
        scores = np.ravel(cli.run(loss, "rows.csv", "--column", "p*").column("probabilities"))
        assert np.mean((scores > 0.5) == (LABELS[:300] == 0)) > 0.95


def test_class_weights_shift_the_answer(cli):
    """The rows are all alike, so the head can only learn the classes' shares."""
    write_table("rows.csv", [0] * 8, ["a"] * 6 + ["b"] * 2)
    options = ["--input", "rows.csv", "--label-column", "kind", "--new-head", "--epochs", 200]
    for weights, share in (("1,1", 0.75), ("balanced", 0.5), ("b=9", 0.25)):
        train(cli, *options, "--class-weights", weights, output=weights)
        rows = cli.run(os.path.abspath(weights), "rows.csv", "--column", "p*").column(
            "probabilities"
        )
        assert rows[0][0] == pytest.approx(share, abs=0.02)
    cli("train", MODEL, *options, "--class-weights", "c=2", "--output", "o").refused(
        "'c'", "'a', 'b'"
    )


def test_patience_stops_and_the_best_epoch_is_kept(cli):
    write_table("wrong.csv", range(100), (LABELS[:100] + 1) % 10)
    write_table("right.csv", range(100), LABELS[:100])
    options = [
        "--input",
        "wrong.csv",
        "--label-column",
        "kind",
        "--loss",
        "cross-entropy",
        "--learning-rate",
        0.01,
    ]
    outcome = train(
        cli, *options, "--validation", "right.csv", "--epochs", 50, "--patience", 2, "--keep-best"
    )
    assert len(history()) == 3
    assert "epoch 1\n" in outcome.out
    train(cli, *options, output="first")
    assert (
        cli.run("tuned", f"{DIGITS}/pixels.npy").out == cli.run("first", f"{DIGITS}/pixels.npy").out
    )
    assert cli("train", MODEL, *options, "--keep-best", "--output", "o").status == 2


@pytest.mark.parametrize("how", [["--new-head"], ["--loss", "cross-entropy"]])
def test_resuming_refuses_other_classes(cli, how):
    options = [*how, *SCALE, "--input"]
    train(cli, *options, write_folders("old", CHOSEN), "--epochs", 1)
    before = {path: path.read_bytes() for path in cli.folder.glob("tuned/**/*.*")}
    for i, names in enumerate(({3: "a", 7: "b", 0: "c"}, {3: "seven", 7: "zero", 0: "three"})):
        folder = write_folders(f"new{i}", CHOSEN, names)
        cli(
            "train", MODEL, *options, folder, "--epochs", 2, "--resume", "--output", "tuned"
        ).refused("resume")
        assert before == {path: path.read_bytes() for path in before}
    train(cli, *options, "old", "--epochs", 2, "--resume")
    train(cli, *options, "old", "--epochs", 2, output="unbroken")
    assert history() == history("unbroken")


def test_folders_named_by_numbers_are_those_classes(cli):
    write_folders("digits", CHOSEN, {label: str(label) for label in NAMES})
    train(cli, "--input", "digits", "--loss", "cross-entropy", *SCALE)
    assert float(history()[0]["accuracy"]) > 0.9


def test_rows_beyond_memory_keep_their_labels(cli, monkeypatch):
    labels = np.random.default_rng(0).integers(0, 2, 12_000)
    np.save("x.npy", np.tile(np.float32(labels[:, None] * 2 - 1), 4096))
    np.save("y.npy", labels)
    options = [
        cli.model(echo("x", "FLOAT", 4096)),
        "--input",
        "x.npy",
        "--labels",
        "y.npy",
        "--new-head",
        "--epochs",
        2,
    ]
    monkeypatch.setenv("TMPDIR", str(cli.folder))
    outcome, peak = cli.measure("train", *options, "--output", "tuned")
    assert outcome.status == 0, outcome.err
    assert peak < os.path.getsize("x.npy") / 2**20 * 0.6
    assert float(history()[1]["accuracy"]) == 1
    monkeypatch.setenv("TMPDIR", "nowhere")
    cli("train", *options, "--output", "o").refused("TMPDIR")
