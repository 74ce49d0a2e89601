"""TFRecord and Parquet."""

import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from conftest import TRIPLES, echo

PEOPLE = Path("tests/data/rows/people.tfrecord").absolute()
SIZES = echo("size", "FLOAT", 2)


def test_shards_are_known_by_their_content(cli):
    for shard in range(2):
        cli.write(f"data/train-{shard:05}-of-01024", PEOPLE.read_bytes())
    assert cli.run(SIZES, "data/train-00000-of-01024").column("sizes") == [[1.5, 2], [0, -3]]
    for path in ("data", "data/train-*"):
        outcome = cli.run(SIZES, path, "--keep", "name,age")
        assert outcome.column("name") == ["Zoë", "b"] * 2
        assert outcome.column("age") == [30, 4] * 2
        assert "only 2 of the 1024 shards" in outcome.err


def test_files_follow_the_numbers_in_their_names(cli):
    names = ["part-009", "part-01", "part-010", "part-1", "part-9", "part-10", "part-a"]
    for place, name in enumerate(names):
        cli.write(f"rows/{name}.csv", f"{place},0,0\n")
    assert [row[0] for row in cli.run(TRIPLES, "rows").column("xs")] == list(range(len(names)))


def test_features_are_columns(cli):
    model = echo("x", "FLOAT")
    cli.run(model, PEOPLE).refused("--column x=FEATURE", "'age'")
    assert cli.run(model, PEOPLE, "--column", "x=age").column("xs") == [30, 4]
    assert cli.run(echo("x", "STRING"), PEOPLE, "--column", "name").column("xs") == ["Zoë", "b"]
    assert cli.run(echo("x", "STRING"), PEOPLE, "--keep", "size").column("size") == [
        [1.5, 2],
        [0, -3],
    ]


def test_a_damaged_record_is_skipped_but_a_cut_file_is_not(cli):
    damaged = bytearray(PEOPLE.read_bytes())
    damaged[20] ^= 1
    outcome = cli.table(SIZES, bytes(damaged), "--on-error", "skip", name="r")
    assert outcome.column("sizes", status=3) == [[0, -3]]
    cli.table(SIZES, PEOPLE.read_bytes()[:-1], "--on-error", "skip", name="r").refused("record 2")


def test_parquet_goes_in_and_out(cli):
    table = {
        "id": pa.array([2**62 + 1, None, 3]),
        "day": [datetime.date(2026, 1, 2)] * 3,
        "city": pa.array([" a", "b", " a"]).dictionary_encode(),
        "unused": [{"a": 1, "b": 2}] * 3,
        "x": pa.array([[1, 2, 3], [4, None, 6], [7, 8, 9]], pa.list_(pa.int16())),
        "flag": [True, False, True],
    }
    pq.write_table(pa.table(table), "rows.parquet", row_group_size=2)
    model = cli.model(TRIPLES + echo("city", "STRING") + echo("flag", "BOOL"))
    cli.run(model, "rows.parquet").refused("row 2", "--missing")
    options = ["--keep", "id,day", "--missing", 5, "--batch-size", 2, "--output", "out.parquet"]
    assert cli("run", model, "--input", "rows.parquet", *options).status == 0
    assert pq.read_table("out.parquet").to_pydict() == {
        "id": [2**62 + 1, None, 3],
        "day": ["2026-01-02"] * 3,
        "citys": [" a", "b", " a"],
        "flags": [True, False, True],
        "xs": [[1, 2, 3], [4, 5, 6], [7, 8, 9]],
    }
    whole = Path("out.parquet").read_bytes()
    assert cli.run(TRIPLES, "-", "--column", "xs", stdin=whole).column("xs")[2] == [7, 8, 9]
    cli.table(TRIPLES, whole[:-9], name="cut.parquet").refused("cut.parquet")
