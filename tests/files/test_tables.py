"""CSV, JSON Lines and text: rows, columns, and what is said of them."""

import csv
import gzip

import numpy as np
import pytest
from conftest import DIGITS, TEXT, TRIPLES, echo, node, placeholder

PEOPLE = echo("age", "INT32") + echo("name", "STRING")


def test_every_line_of_one_column_is_a_row_unless_it_is_blank(cli):
    outcome = cli.table(TEXT, 'text\n""\n" "\n \ntext\n\n```python\na,b;c\n\n')
    assert outcome.column("texts") == ["", " ", " ", "text", "```python", "a,b;c"]
    assert "skipped 2 blank lines (first: rows.csv, line 6)" in outcome.err


def test_what_is_no_row_is_counted(cli):
    outcome = cli.table(TRIPLES, "```\nMy data\na,b,c\n1,2,3\n,,\na,b,c\n4,5,6\n```\n")
    assert outcome.column("xs") == [[1, 2, 3], [4, 5, 6]]
    for note in (
        "2 lines above the table",
        "1 blank line",
        "1 repeated header",
        "1 Markdown fence",
    ):
        assert note in outcome.err
    assert "2 blank lines" in cli.table(TRIPLES, "[1,2,3]\n\n\n[4,5,6]\n", name="a.jsonl").err
    assert "1 blank line" in cli.table(TEXT, "a\n\nb\n", name="a.txt").err


def test_a_clean_file_gets_no_note(cli):
    assert cli.table(TRIPLES, "a,b,c\n1,2,3\n").err == ""
    assert cli.table(PEOPLE, "name,age\nAda,36\n").err == ""


@pytest.mark.parametrize("name", ["review", "Kommentar"])
def test_a_header_of_another_name_is_not_scored(cli, name):
    text = f'{name}\n"Good, if slow"\nNot for me\n'
    cli.table(TEXT, text).refused(name, "--header")
    for option in (["--header", "yes"], ["--column", f"text={name}"]):
        assert cli.table(TEXT, text, *option).column("texts") == ["Good, if slow", "Not for me"]
    assert len(cli.table(TEXT, text, "--header", "no").column("texts")) == 3


def test_a_text_that_is_the_inputs_name_loses_no_rows_above_it(cli):
    cli.table(TEXT, "one\ntwo\ntext\nfour\n").refused("line 3", "--header no")
    assert cli.table(TEXT, "id,review\na,good\nb,text\n").column("texts") == ["good", "text"]
    assert cli.table(TEXT, ",text\n0,Text!\n1,b\n").column("texts") == ["Text!", "b"]


def test_a_first_text_that_is_like_the_rest_is_a_row_with_a_word(cli):
    outcome = cli.table(TEXT, "Paris\nRome\n")
    assert outcome.column("texts") == ["Paris", "Rome"]
    assert "--header yes" in outcome.err


def test_an_id_is_never_a_feature_by_chance(cli):
    for name in ("customer_id", "CustomerID", "id"):
        outcome = cli.table(TRIPLES, f"{name},a,b,paid\n7,1,2,3\n")
        assert outcome.column("xs") == [[1, 2, 3]]
        assert name in outcome.err
        cli.table(TRIPLES, f"{name},a,b\n7,1,2\n").refused(name, "--column")
    cli.table(TRIPLES, "sku,a,b\n7,1,2\n", "--keep", "sku").refused("sku", "--column")
    cli.table(TRIPLES, "sku,a,b,c\n7,1,2,3\n").refused("--keep", "--column")
    assert cli.table(TRIPLES, "id,a,b\n7,1,2\n", "--column", "x=*").column("xs") == [[7, 1, 2]]
    assert cli.table(TRIPLES, "x,y,z\n1,2,3\n").column("xs") == [[1, 2, 3]]


def test_pandas_numbered_columns_are_not_a_row_in_silence(cli):
    cli.table(TRIPLES, "0,1,2\n0.5,1.5,2.5\n").refused("--header")
    assert cli.table(TRIPLES, "customer_id,0,1,2\n7,4,5,6\n").column("xs") == [[4, 5, 6]]


def test_cells_keep_their_spaces_unless_every_separator_has_one(cli):
    assert cli.table(PEOPLE, "age,name\n1, Paris\n2,Rome \n").column("names") == [" Paris", "Rome "]
    padded = 'age, name\n1, Paris\n2, "a, b"\n3,"c"\n'
    outcome = cli.table(PEOPLE, padded)
    assert outcome.column("names") == ["Paris", "a, b", "c"]
    assert "--delimiter" in outcome.err
    assert cli.table(PEOPLE, padded, "--delimiter", ",").column("names")[0] == " Paris"
    cli.table(PEOPLE, padded + "3, x\n" * 300 + "4,y\n").refused("line 305", "--delimiter")


def test_a_stray_quote_swallows_no_rows(cli):
    assert cli.table(PEOPLE, 'age\tname\n1\t"Hi" she said\n').column("names") == ['"Hi" she said']
    cli.table(PEOPLE, 'age\tname\n1\t"Hi\n2\tb\n3\t"c" d\n').refused("line 2", "quotation mark")


def test_a_late_decimal_comma_is_not_read_with_early_points(cli):
    cli.table(TRIPLES, "1.234;2;3\n" * 300 + "1,5;2;3\n").refused("may mean")
    cli.table(TRIPLES, "1.234\t2\t3\n" * 300 + "1,5\t2\t3\n", "--on-error", "skip").refused(
        "earlier"
    )


def test_columns_go_by_name_or_pattern_in_the_order_given(cli):
    text = "note,f_b,f_a,Total Price\nhi,1,2,3\n"
    assert cli.table(TRIPLES, text, "--column", "x=total_price,f_*").column("xs") == [[3, 1, 2]]
    assert cli.table(TRIPLES, "9,1,2,3\n", "--column", "4,3,2").column("xs") == [[3, 2, 1]]
    cli.table(TRIPLES, text, "--column", "x=f_*,nope").refused("'nope'", "'Total Price'")
    cli.table(TRIPLES, text, "--column", "y=f_*").refused("no input 'y'")


def test_kept_columns_lead_each_format(cli):
    cli.write("rows.csv", "id,xs,a,b,c\n007,=x,1,2,3\n")
    model = cli.model(TRIPLES)
    outcome = cli("run", model, "--input", "rows.csv", "--keep", "id,xs")
    assert outcome.out == "id,input_xs,xs_0,xs_1,xs_2\n007,'=x,1,2,3\n"
    assert "apostrophe" in outcome.err and "input_xs" in outcome.err
    assert (
        cli(
            "run", model, "--input", "rows.csv", "--keep", "id", "--keep", "xs", "--output", "o"
        ).status
        == 0
    )
    with open("o/kept.csv") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["007"]
    cli.table(TRIPLES, "a,b,c\n1,2,3\n", "--keep", "id").refused("--keep", "'id'")
    lines = '{"id":12345678901234567890123,"x":[1,2,3]}\n{"x":[1,2,3],"id":{"a":[null]}}\n'
    kept = cli.table(TRIPLES, lines, "--keep", "id", name="rows.jsonl").column("id")
    assert kept == [12345678901234567890123, {"a": [None]}]


def test_missing_values_are_filled_only_on_request(cli):
    text = "age,name\n,Ada\nNA,\nnull,NA\n"
    outcome = cli.table(PEOPLE, text)
    outcome.refused("line 2", "--missing")
    assert "nan" not in outcome.err
    outcome = cli.table(PEOPLE, text, "--missing", "-1")
    assert (outcome.column("ages"), outcome.column("names")) == ([-1] * 3, ["Ada", "", "NA"])
    assert "filled 3 missing values" in outcome.err
    both = ["--missing", "age=0", "--missing", "name=?"]
    assert cli.table(PEOPLE, text + ",\n", *both).column("names") == ["Ada", "?", "?", "?"]
    outcome = cli.table(PEOPLE, '{"name":null}\n{"age":3}\n', *both, name="rows.jsonl")
    assert (outcome.column("ages"), outcome.column("names")) == ([0, 3], ["?", "?"])
    nulls = cli.table(TRIPLES, '{"x":[1,null,3]}\n{"x":null}', "--missing", 9, name="rows.jsonl")
    assert nulls.column("xs") == [[1, 9, 3], [9, 9, 9]]
    cli.table(PEOPLE, text, "--missing", "nan").refused("--missing cannot fill", "int32")


def test_bad_rows_are_listed_and_skipped_in_every_file(cli):
    skip = ["--on-error", "skip"]
    outcome = cli.table(
        TRIPLES, "id,a,b,c\np,1,2,3\nq,1,x,3\nr,1,2\ns,4,5,6\n", "--keep", "id", *skip
    )
    assert outcome.column("id", status=3) == ["p", "s"]
    assert outcome.column("xs", status=3) == [[1, 2, 3], [4, 5, 6]]
    for note in ("line 3: in column 'b'", "line 4: it has 3 cells", "skipped 2 bad rows"):
        assert note in outcome.err
    lines = '{"x":[1,2\n{"x":[1,2,3]}\nnot JSON at all\n{"x":"a\n{"x":[4,5,6]}\n'
    outcome = cli.table(TRIPLES, lines, *skip, name="rows.jsonl")
    assert outcome.column("xs", status=3) == [[1, 2, 3], [4, 5, 6]]
    assert "skipped 3 bad rows" in outcome.err
    cli.write("ages.csv", "age\n1\nx\n3\n")
    outcome = cli.run(
        PEOPLE, "age=ages.csv", "--input", "name=" + cli.write("n.txt", "a\nb\nc\n"), *skip
    )
    assert outcome.column("names", status=3) == ["a", "c"]
    assert cli.table(TRIPLES, "1,2,3\n", *skip).status == 0
    cli.table(TRIPLES, "1,2,x\n", *skip).refused("no good rows")


def test_a_row_that_the_model_refuses_is_skipped_alone(cli):
    model = placeholder("text", "STRING") + "node { name: 'y' op: 'StringToNumber' input: 'text' }"
    outcome = cli.table(model, "text\n1\n2\nthree\n4\n", "--on-error", "skip")
    assert outcome.column("y", status=3) == [1, 2, 4]
    assert "rows.csv, line 4" in outcome.err


def test_shards_are_read_in_order(cli):
    for i in (1, 2, 10):
        cli.write(
            f"parts/p{i}.csv.gz", gzip.compress(f"a,b,c\n{i},0,".encode()) + gzip.compress(b"0\n")
        )
    cli.write("parts/_SUCCESS", "")
    for path in ("parts", "parts/p*"):
        assert [row[0] for row in cli.run(TRIPLES, path).column("xs")] == [1, 2, 10]
    cli.run(TRIPLES, "parts/q*").refused("no file matches")
    cli.run(TRIPLES, cli.write("cut.csv.gz", gzip.compress(b"1,2,3\n" * 99)[:-9])).refused(
        "cut short"
    )


def test_softmax_and_the_models_own_labels(cli):
    row = cli.table(TRIPLES, "1,3,2\n", "--softmax").column("xs")[0]
    assert row == pytest.approx(np.exp([1, 3, 2]) / np.exp([1, 3, 2]).sum())
    cli.write("labels.txt", "ant\nbee\ncat\n")
    assert cli.table(TRIPLES, "1,3,2\n", "--top", 1).column("label") == [["bee"]]
    cli.write("labels.txt", "ant\nbee\n")
    outcome = cli.table(TRIPLES, "1,3,2\n", "--top", 1)
    assert outcome.column("label") == [[1]]
    assert "not used" in outcome.err


def test_errors_lead_somewhere(cli):
    assert "unknown command 'predict'. The commands are 'inspect', 'run'" in cli("predict", "m").err
    assert "no option '--inputs'" in cli("run", "m", "--inputs", "x").err
    assert "in quotes" in cli("run", "m", "--input", "a-0", "a-1").err
    cli("convert", f"{DIGITS}/model", "q.tflite").refused("SavedModel")
    assert not (cli.folder / "q.tflite").exists()
    lacking = cli.model(placeholder("x", "FLOAT", 3) + node("y", "NoSuchOp", "x"))
    cli.table(lacking, "1,2,3\n").refused("NoSuchOp")
    cli("bench", lacking).refused("NoSuchOp")


def test_an_inner_tensor_is_fed(cli):
    model = node("queue", "NoSuchQueue") + node("x", "Identity", "queue") + node("y", "Neg", "x")
    assert cli.table(model, "1,2\n", "--feed", "x").column("y") == [[-1, -2]]
