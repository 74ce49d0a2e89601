"""The other ways in: the Python package, TFLite files, and tables on the command line."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np

from compare.machine import processor
from compare.models import MODELS, Model
from compare.report import duration, ratio, table
from compare.setting import OURS, Setting
from compare.startup import STARTS, start_once
from compare.worker import Command, pinned, race


def python_users(setting: Setting, model: Model) -> dict[str, Command]:
    x = setting.scratch / f"{model.name}.npy"
    np.save(x, model.input(1))
    folders = [os.environ["PYTHONPATH"], str(setting.cli.parents[1] / "python")]
    files = [str(setting.saved_model(model)), str(x)]
    return {
        package: Command(
            [sys.executable, "-m", "compare.python_user", package, *files],
            2,
            {"PYTHONPATH": os.pathsep.join(folders)},
        )
        for package in ("anabranch", "tensorflow")
    }


def python(setting: Setting) -> str:
    commands = python_users(setting, MODELS["mobilenet_v2"])
    starts = [{name: start_once(c)[0] for name, c in commands.items()} for _ in range(STARTS)]
    results = {
        "Import, load and first result of `mobilenet_v2`": {
            name: median(start[name] for start in starts) for name in commands
        },
        "A call of `mlp`": race(python_users(setting, MODELS["mlp"]), setting.rounds),
    }
    rows = [
        [what, *map(duration, s.values()), ratio(s["tensorflow"] / s["anabranch"])]
        for what, s in results.items()
    ]
    return table(["", OURS, "TensorFlow", "Ratio"], rows)


def run_seconds(setting: Setting, path: Path) -> float:
    words = [str(setting.cli), "bench", str(path), "--seconds", "0.4", "--json"]
    return 1 / float(json.loads(subprocess.check_output(pinned(1) + words))["rows_per_second"])


def tflite(setting: Setting) -> str:
    rows = []
    for model in setting.models:
        if path := setting.converted("LiteRT", model, 1):
            turns = [
                [run_seconds(setting, each) for each in (setting.saved_model(model), path)]
                for _ in range(setting.rounds)
            ]
            saved, lite = map(median, zip(*turns, strict=True))
            rows.append([f"`{model.name}`", duration(saved), duration(lite), ratio(lite / saved)])
    return table(["Model", "SavedModel", "TFLite", "Relative"], rows)


def streaming(setting: Setting) -> str:
    block = "".join(",".join(f"{x:.2f}" for x in row) + "\n" for row in MODELS["mlp"].input(10_000))
    words = [
        setting.cli,
        "run",
        setting.saved_model(MODELS["mlp"]),
        "--input",
        "-",
        "--format",
        "csv",
    ]
    rows = []
    for count in (10**6, 10**7):
        start = time.perf_counter()
        with subprocess.Popen(
            list(map(str, words)), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
        ) as process:
            for _ in range(count // 10_000):
                print(block, end="", file=process.stdin, flush=True)
            status = Path(f"/proc/{process.pid}/status").read_text()
        if process.returncode != 0:
            raise RuntimeError(f"{words} failed")
        peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
        rows.append([f"{count:,}", duration(time.perf_counter() - start), f"{peak:.1f} MiB"])
    header = ["Rows", "Time", "Peak memory"]
    return f"{table(header, rows)}\n\nCPU: {processor()}."
