"""anabranch.exe under Wine, in a folder whose name has spaces and letters beyond any code page."""

import csv
import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

PROGRAM = os.environ["ANABRANCH"]
ROOT = Path.cwd()
EXPECTED = np.load("examples/digits/probabilities.npy")
TRAIN = ("train", "model", "--input", "train_pixels.npy", "--labels", "train_labels.npy")
TRAIN += ("--loss", "cross-entropy")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    path = tmp_path / "Mes modèles 数字"
    shutil.copytree("examples/digits", path)
    monkeypatch.chdir(path)
    return path


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


def run(*words, stdin=b"", status=0, **variables):
    done = subprocess.run(
        ["wine", PROGRAM, *words], input=stdin, capture_output=True, env=os.environ | variables
    )
    assert done.returncode == status, done.stderr.decode()
    return (done.stdout + done.stderr * (status != 0)).decode()


def rows(text):
    return list(csv.reader(io.StringIO(text)))[1:]


def check_digits(model, *options, pixels="pixels.npy", **more):
    text = run("run", model, "--input", pixels, "--format", "csv", *options, **more)
    count = len(EXPECTED) if pixels.endswith(("npy", "-")) else 10
    np.testing.assert_allclose(np.array(rows(text), dtype=float), EXPECTED[:count], atol=1e-5)


def test_paths_may_have_drives_and_either_slash(folder):
    check_digits(windows(folder / "model"), pixels=windows(folder / "pixels.csv"))
    check_digits(f"Z:{folder}/model\\", pixels=".\\pixels.jsonl")
    check_digits(f"{folder}/model")
    check_digits("model\\saved_model.pb")


def test_a_path_may_be_longer_than_260_characters(folder):
    deep = folder.joinpath(*["très long " * 6 + "x"] * 5)
    shutil.copytree("model", deep)
    check_digits(windows(deep), "--trust")  # Wine 8 cannot resolve it, as a restriction must.


def test_bytes_pass_through_pipes_unchanged(folder):
    check_digits("model", pixels="-", stdin=Path("pixels.npy").read_bytes())


def test_results_replace_a_file_and_leave_no_other(folder):
    for _ in range(2):
        run("run", "model", "--input", "pixels.npy", "--output", "résultats\\été.csv")
    assert os.listdir("résultats") == ["été.csv"]
    assert len(rows(Path("résultats/été.csv").read_text())) == len(EXPECTED)


def test_it_trains_and_resumes(folder):
    output = windows(folder / "réglé à point")
    run(*TRAIN, "--epochs", "2", "--output", output, "--replicas", "2")
    run(*TRAIN, "--epochs", "4", "--output", output, "--replicas", "2", "--resume")
    best = [int(row[0]) for row in rows(run("run", output, "--input", "pixels.npy", "--top", "1"))]
    assert np.mean(best == np.load("labels.npy")) > 0.95
    names = [path.name for path in (folder / "réglé à point").rglob("*")]
    assert not [name for name in names if ".tmp" in name or "partial" in name or "lock" in name]


def test_patterns_are_expanded(folder):
    images = sorted(path for path in Path("images").rglob("*.png"))
    for pattern in ("images\\*.PNG", "ima[f-h]es/?*.{png,none}"):
        found = rows(run("run", "model", "--input", pattern, "--top", "1"))
        assert [row[0][7:] for row in found] == [path.name for path in images]


def test_text_is_normalized(folder):
    Path("wide.txt").write_text("Ａß\n")
    assert "ass" in run("run", windows(ROOT / "tests/data/text/fold"), "--input", "wide.txt")


@pytest.mark.parametrize("name", ["é.wav", "é.flac", "é.ogg", "é.mp3", "é.webp", "é.jpg"])
def test_each_codec_is_linked_in(folder, name):
    if name.endswith(("webp", "jpg")):
        Image.open("images/0-is-2.png").save(name)
    else:
        soundfile.write(name, np.zeros(32), 8000)
    assert name in run("run", "model", "--input", name, "--sample-rate", "16000", "--top", "1")


WIDE = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 64 } } } } }
node { name: "w" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 0.5
         tensor_shape { dim { size: 64 } dim { size: 2048 } } } } } }
node { name: "y" op: "MatMul" input: "x" input: "w" attr { key: "T" value { type: DT_FLOAT } } }
"""


def test_the_weight_cache_is_filled_and_used(folder):
    Path("wide.pbtxt").write_text(WIDE)
    command = ("run", "wide.pbtxt", "--input", "pixels.csv", "--format", "csv")
    plain = run(*command)
    assert run(*command, ANABRANCH_CACHE=windows(folder / "caché")) == plain
    entries = {path: path.stat().st_ctime_ns for path in Path("caché").iterdir()}
    assert run(*command, "--cache", "caché") == plain
    assert entries == {path: path.stat().st_ctime_ns for path in Path("caché").iterdir()}
    (entry,) = entries
    entry.write_bytes(b"damage" + entry.read_bytes()[6:])
    assert run(*command, "--cache", "caché") == plain


def test_an_archive_is_unpacked(folder):
    with tarfile.open("modèle.tar.gz", "w:gz") as archive:
        archive.add("model")
    check_digits("modèle.tar.gz")


@pytest.mark.parametrize("name", ["..\\out", "a\\..\\..\\out", "C:out", "\\out", ".. \\out", "NUL"])
def test_no_name_in_an_archive_leaves_its_folder(folder, name):
    with tarfile.open("bad.tar.gz", "w:gz") as archive:
        archive.add("labels.npy", arcname=name)
    assert "outside its folder" in run("inspect", "bad.tar.gz", status=1)


def test_a_missing_file_is_named(folder):
    assert "été.csv" in run("run", "model", "--input", "été.csv", status=1)


def test_clusters_and_the_server_are_refused_by_name(folder):
    Path("cluster.json").write_text('{"worker": ["127.0.0.1:0"]}')
    assert "Windows" in run("worker", "--cluster", "cluster.json", status=1)
    assert "Windows" in run("serve", "model", status=1)
