"""Seeded tables with awkward cells come back whole, and in order."""

import csv
import json
import os
import random

import pandas as pd
import pytest
from conftest import echo

PIECES = [
    *(
        "",
        " ",
        "  ",
        "a",
        "text",
        "id",
        "Paris",
        "NA",
        "null",
        "nan",
        "007",
        "1,5",
        "-3",
        "é",
        "日本",
        "😀",
    ),
    *(
        '"',
        '""',
        "'",
        ",",
        ", ",
        ";",
        "\t",
        "|",
        "\n",
        "\r\n",
        "\r",
        "\\",
        "#",
        "```",
        "//",
        "=1+1",
    ),
    *("sep=;", "{", "[", "\u00a0", "\ufeff", "\u2028", "\x1a", "\x00"),
]


def cell(rng):
    return "".join(rng.choices(PIECES, k=rng.choice([1, 1, 1, 2, 3, 6])))


def with_csv(rng, names, rows):
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
    with open("rows.csv", "w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, names, delimiter=rng.choice(",;\t|"), quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
    return "rows.csv"


def with_pandas(rng, names, rows):
    frame = pd.DataFrame(rows, columns=names)
    name = rng.choice(["rows.csv", "rows.csv.gz", "rows.jsonl", "rows.json", "rows.parquet"])
    if ".csv" in name:
        # With "\n" alone at a line's end, a cell's "\r" would be written without quotes.
        frame.to_csv(name, index=rng.random() < 0.5, sep=rng.choice(",;\t"), lineterminator="\r\n")
    elif ".json" in name:
        frame.to_json(name, orient="records", lines=name.endswith("l"), double_precision=15)
    else:
        frame.to_parquet(name, row_group_size=7)
    return name


def with_json(rng, names, rows):
    rows = [{name: row[name] for name in rng.sample(names, len(names))} for row in rows]
    ascii_only = rng.random() < 0.5
    with open("rows.json", "w", encoding="utf-8") as file:
        if rng.random() < 0.5:
            json.dump(rows, file, ensure_ascii=ascii_only, indent=rng.choice([None, 0, 2]))
        else:
            file.writelines(json.dumps(row, ensure_ascii=ascii_only) + "\n" for row in rows)
    return "rows.json"


MAKERS = {
    "text": ("STRING", cell),
    "note": ("STRING", cell),
    "count": ("INT64", lambda rng: rng.choice([0, -1, 1234, rng.getrandbits(62)])),
    "size": ("DOUBLE", lambda rng: rng.choice([0.5, 1.125, -1e20, rng.randrange(10**6) / 64])),
    "id": (None, cell),
}


@pytest.mark.parametrize("write", [with_csv, with_pandas, with_json])
def test_every_cell_and_kept_id_comes_back(cli, write):
    for seed in range(int(os.environ.get("SEEDS", 60))):
        rng = random.Random(seed)
        inputs = ["text", *rng.sample(["note", "count", "size"], rng.choice([0, 0, 1, 3]))]
        kept = ["id"] * rng.randrange(2)
        names = rng.sample(inputs + kept, len(inputs + kept))
        count = rng.choice([1, 2, 5, 30, 300])
        rows = [{name: MAKERS[name][1](rng) for name in names} for _ in range(count)]
        # A row of separators alone is skipped, which has its own test.
        rows = [row for row in rows if len(names) == 1 or any(v != "" for v in row.values())]
        if not rows:
            continue
        model = "".join(echo(name, MAKERS[name][0]) for name in inputs)
        options = ["--keep", "id"] * len(kept) + ["--batch-size", 3] * rng.randrange(2)
        outcome = cli.run(model, write(rng, names, rows), *options)
        for name in names:
            got = outcome.column(name if name in kept else name + "s")
            assert got == [row[name] for row in rows], f"seed {seed}: {outcome.err}"
