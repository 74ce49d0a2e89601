"""Images and sounds, and inputs that are quantized."""

import io
import json
import struct

import numpy as np
import pytest
import soundfile
from conftest import TFLITE, echo
from PIL import Image, ImageOps

ANY_IMAGE = echo("x", "FLOAT", -1, -1, 3)
ANY_SOUND = echo("x", "FLOAT", -1)
INT8 = f"{TFLITE}/int8.tflite"
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 5, 3), np.uint8)


def image(kind, pixels=PIXELS, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, lossless=True, **options)
    return file.getvalue()


def tone(rate, seconds=0.25):
    return np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate) / 2


def sound(kind="WAV", subtype=None, rate=16000):
    soundfile.write(file := io.BytesIO(), tone(rate), rate, subtype, format=kind)
    return file.getvalue()


def test_an_images_format_shows_in_its_content(cli):
    for name, kind in (("a.webp", "WEBP"), ("b.jpg", "WEBP"), ("c", "PNG"), ("d.txt", "BMP")):
        cli.write(f"images/{name}", image(kind))
    cli.write("images/e.tif", image("TIFF"))
    cli.write("images/notes.txt", "BMW")
    outcome = cli.run(ANY_IMAGE, "images")
    assert outcome.column("xs") == [PIXELS.tolist()] * 4
    assert "e.tif" in outcome.err and "notes.txt" in outcome.err
    cli.run(ANY_IMAGE, "images/e.tif").refused("Convert it")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_images_are_turned_upright(cli, kind):
    upright = np.uint8(cli.table(ANY_IMAGE, image(kind), name="plain").column("xs")[0])
    wanted = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        cli.write(f"images/{orientation}", image(kind, exif=exif))
        exact = Image.open(io.BytesIO(image("PNG", upright, exif=exif)))
        wanted.append(np.asarray(ImageOps.exif_transpose(exact)).tolist())
    outcome = cli.run(ANY_IMAGE, "images")
    assert outcome.column("xs") == wanted
    assert "turned 7 images" in outcome.err


def test_a_broken_file_is_skipped_on_request(cli):
    for name, contents in (("a.png", image("PNG")), ("b.webp", image("WEBP")[:40]), ("c.png", "")):
        cli.write(f"images/{name}", contents)
    cli.run(ANY_IMAGE, "images").refused("b.webp")
    outcome = cli.run(ANY_IMAGE, "images", "--on-error", "skip")
    assert outcome.column("file", status=3) == ["images/a.png"]
    assert "b.webp" in outcome.err and "c.png" in outcome.err


def test_files_follow_each_other_on_the_standard_input(cli):
    images = image("PNG") + image("JPEG") + b"trailer" + image("WEBP") + image("BMP") + image("GIF")
    outcome = cli.run(ANY_IMAGE, "-", stdin=images)
    assert [np.shape(row) for row in outcome.column("xs")] == [PIXELS.shape] * 5
    assert "passed over 7 bytes" in outcome.err
    assert len(cli.run(ANY_SOUND, "-", stdin=sound() + sound("FLAC")).column("xs")) == 2


@pytest.mark.parametrize(
    ("kind", "subtype", "tolerance"),
    [
        ("WAV", "PCM_U8", 1e-2),
        ("WAV", "PCM_24", 1e-6),
        ("WAV", "FLOAT", 1e-7),
        ("WAVEX", "PCM_16", 1e-4),
        ("FLAC", None, 1e-4),
        ("OGG", "VORBIS", 0.1),
        ("MP3", None, 0.1),
    ],
)
def test_sounds_are_decoded(cli, kind, subtype, tolerance):
    (got,) = cli.table(ANY_SOUND, sound(kind, subtype), name="sound").column("xs")
    np.testing.assert_allclose(got, tone(16000), atol=tolerance)


@pytest.mark.parametrize("length", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_piped_wav_has_no_length(cli, length):
    wav = bytearray(sound())
    wav[4:8] = wav[40:44] = struct.pack("<I", length)
    (got,) = cli.run(ANY_SOUND, "-", stdin=bytes(wav)).column("xs")
    np.testing.assert_allclose(got, tone(16000), atol=1e-4)


def test_sounds_are_resampled_on_request(cli):
    cli.write("sounds/a.wav", sound())
    cli.write("sounds/b.wav", sound(rate=44100))
    assert "--sample-rate" in cli.run(ANY_SOUND, "sounds").err
    cli.run(echo("x", "FLOAT", 4000), "sounds").refused("b.wav", "--sample-rate")
    for got in cli.run(ANY_SOUND, "sounds", "--sample-rate", 16000).column("xs"):
        np.testing.assert_allclose(got[200:-200], tone(16000)[200:-200], atol=1e-3)


@pytest.fixture
def ports(cli):
    (signature,) = json.loads(cli("inspect", INT8, "--json").out)["signatures"]
    return signature["inputs"][0], signature["outputs"][0]


def test_real_numbers_are_quantized_and_scores_are_real(cli, ports):
    scale, zero = ports[0]["quantization"].values()
    assert f"zero point {zero}" in cli("inspect", INT8).out
    reals = np.random.default_rng(0).uniform(-2, 2, (3, 6, 5, 2)).astype(np.float32)
    stored = (np.rint(reals / np.float32(scale)) + zero).astype(np.int8)
    np.save("stored.npy", stored)
    wanted = cli.run(INT8, "stored.npy").column(ports[1]["name"])
    np.save("reals.npy", reals)
    np.savetxt("reals.csv", reals.reshape(3, -1), delimiter=",")
    np.savetxt("stored.csv", stored.reshape(3, -1), "%d", ",")
    for name in ("reals.npy", "reals.csv", "stored.csv"):
        outcome = cli.run(INT8, name)
        assert outcome.column(ports[1]["name"]) == wanted
        assert "--quantized" in outcome.err
    outcome = cli.run(INT8, "stored.csv", "--quantized", "real")
    assert outcome.column(ports[1]["name"]) != wanted
    assert "clipped" in outcome.err
    assert cli.run(INT8, "reals.npy", "--top", 1).column("score") == [
        [max(r) / 256] for r in wanted
    ]


def test_pixels_are_quantized(cli):
    """The model gives back its int8 input, which stands for 0 to 1."""
    model = f"{TFLITE}/int8_pixels.tflite"
    name = cli.write("a.png", image("PNG"))
    for options in (["--scale", "1/255"], ["--mean", "128"]):
        (row,) = cli.run(model, name, *options).rows
        assert list(row.values())[-1] == (PIXELS.astype(int) - 128).tolist()
    cli.run(model, name).refused("--mean 0 --scale 0.00392157")


def test_a_stream_keeps_its_state_on_request(cli):
    np.save("x.npy", np.full((4, 3, 4), 0.1, np.float32))
    forgetful = cli.run(f"{TFLITE}/rnn.tflite", "x.npy")
    kept = cli.run(f"{TFLITE}/rnn.tflite", "x.npy", "--keep-state")
    assert "--keep-state" in forgetful.err and kept.err == ""
    # The model takes two rows a call.
    assert forgetful.rows[2:] == forgetful.rows[:2] == kept.rows[:2] != kept.rows[2:]


def test_metadata_gives_the_normalization_and_the_labels(cli):
    """The model gives each colour's mean, and the number of the greatest."""
    model = f"{TFLITE}/with_metadata.tflite"
    name = cli.write("a.png", image("PNG", np.full((2, 2, 3), [150, 250, 200], np.uint8)))
    outcome = cli.run(model, name)
    assert outcome.column("y0") == [[1, 1.5, 0.5]] and outcome.column("y1_label") == ["fresh"]
    assert "--mean 100 --scale 0.02,0.01,0.005" in outcome.err
    assert cli.run(model, name, "--top", 2).column("label") == [["green", "red"]]
    assert cli.run(model, name, "--mean", 0).column("y0") == [[150, 250, 200]]

    whole = (cli.folder / model).read_bytes()
    outcome = cli.run(cli.write("cut.tflite", whole[: whole.index(b"PK\3\4")]), name)
    assert outcome.column("y0") == [[150, 250, 200]] and "names a.txt" in outcome.err


def test_a_tflite_model_is_resized_to_an_array(cli):
    np.save("x.npy", np.ones((3, 5, 7, 2), np.float32))
    outcome = cli.run(f"{TFLITE}/one_size.tflite", "x.npy")
    assert np.shape(outcome.column("y0")) == (3, 5, 4, 2) and "resized" in outcome.err


def test_a_tflite_model_keeps_its_batch_size(cli):
    """Its last step takes only one image."""
    np.save("x.npy", np.ones((3, 12, 5), np.float32))
    assert np.shape(cli.run(f"{TFLITE}/detection.tflite", "x.npy").column("y0")) == (3, 3, 4)
