"""Pipes, and files that are very large."""

import io
import json
import select
import subprocess

import pytest
from conftest import PROGRAM, TEXT, TRIPLES, echo
from PIL import Image


def png(red):
    Image.new("RGB", (1, 1), (red, 2, 3)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("model", "messages", "answers"),
    [
        (TRIPLES, [b"1,2,3\n", b"4,5,6\r\n\n"], [[1, 2, 3], [4, 5, 6]]),
        (
            TRIPLES,
            [b"Title\n", b"a;b;c\n", b"1;2;3\n4;5", b";6\n"],
            [None, None, [1, 2, 3], [4, 5, 6]],
        ),
        (TRIPLES, [b'{"x":[1,2,3]}\n', b"[4,5,6]\n\n"], [[1, 2, 3], [4, 5, 6]]),
        (TEXT, [b"a\n", b"b\n"], ["a", "b"]),
        (echo("x", "FLOAT", 1, 1, 3), [png(1), png(4)], [[[[1, 2, 3]]], [[[4, 2, 3]]]]),
    ],
)
def test_a_row_that_has_arrived_is_answered(cli, model, messages, answers):
    command = [PROGRAM, "run", cli.model(model), "--input", "-", "--format", "jsonl"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        for message, answer in zip(messages, answers, strict=True):
            child.stdin.write(message)
            is_answered = select.select([child.stdout], [], [], 0.1 if answer is None else 60)[0]
            got = list(json.loads(child.stdout.readline()).values())[-1] if is_answered else None
            assert got == answer
        child.stdin.close()
    assert child.returncode == 0


def test_a_table_of_texts_on_the_standard_input_can_be_named_one(cli):
    rows = b'{"text":"a"}\n'
    assert "--input-format" in cli.run(TEXT, "-", stdin=rows).err
    assert cli.run(TEXT, "-", "--input-format", "jsonl", stdin=rows).column("texts") == ["a"]


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        (
            "wide.csv",
            lambda: "1," * 999_999 + "1\n",
            "line 1: a table may have at most 800000 columns",
        ),
        (
            "long.csv",
            lambda: "1,2\n" + "1," * 50_000_000 + "1\n",
            "line 2: a row of text may have at most 64 MiB",
        ),
        (
            "long.jsonl",
            lambda: "[1]\n[" + "1," * 50_000_000 + "1]\n",
            "line 2: a row of text may have at most 64 MiB",
        ),
    ],
)
def test_a_huge_row_is_refused_with_its_place(cli, name, make, words):
    outcome, peak = cli.measure(
        "run", cli.model(echo("x", "FLOAT", -1)), "--input", cli.write(name, make())
    )
    outcome.refused(f"{name}, {words}")
    assert peak < 200


def test_one_line_of_many_rows_is_streamed(cli):
    cli.write("rows.json", json.dumps([{"x": [1, 2, 3], "pad": "p" * 1000}] * 80_000))
    outcome, peak = cli.measure("run", cli.model(TRIPLES), "--input", "rows.json")
    assert "float[80000,3]" in outcome.out
    assert peak < 40
