"""Narrow numbers: a precision for float models, and quantized TFLite files."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from compare.machine import processor
from compare.models import MODELS, WIDE
from compare.peer import Array
from compare.report import duration, mean_ratio, ratio, table
from compare.setting import OURS, Setting
from compare.worker import Command, race

THEIR_BFLOAT16 = "OpenVINO, bfloat16"


def from_python(
    setting: Setting,
    runtime: str,
    path: Path,
    value: Array,
    threads: int,
    environment: Mapping[str, str],
) -> Command:
    """Narrow outputs differ too much for the usual check. tests/oracle measures their errors."""
    np.save(x := setting.scratch / f"{path.stem}.npy", value)
    words = [runtime, path, threads, x, setting.scratch / "output"]
    folders = [os.environ["PYTHONPATH"], str(setting.cli.parents[1] / "python")]
    command = [sys.executable, "-m", "compare.peer", *map(str, words)]
    return Command(command, threads, {"PYTHONPATH": os.pathsep.join(folders), **environment})


def precision(setting: Setting) -> str:
    has_bfloat16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    names = ("f32", "int8", "bf16") if has_bfloat16 else ("f32", "int8")
    rows = []
    for threads in (1, 2):
        for model in (
            MODELS["minilm"],
            WIDE["distilbert"],
            WIDE["whisper_encoder"],
            MODELS["resnet50"],
        ):
            path = setting.saved_model(model)
            commands = {
                name: from_python(
                    setting, OURS, path, model.input(1), threads, {"ANABRANCH_PRECISION": name}
                )
                for name in names
            }
            if has_bfloat16 and (theirs := setting.converted("OpenVINO", model, 1)):
                commands["peer"] = from_python(
                    setting, THEIR_BFLOAT16, theirs, model.input(1), threads, {}
                )
            s = race(commands, 3 * setting.rounds, turn=0.1)
            cells = [duration(s["f32"]), duration(s["int8"]), ratio(s["f32"] / s["int8"])]
            if has_bfloat16:
                cells += [duration(s["bf16"]), duration(s["peer"]), ratio(s["peer"] / s["bf16"])]
            rows.append([f"`{model.name}`", threads, *cells])
    header = ["Model", "Threads", "f32", "int8", "Ratio"]
    header += ["bf16", THEIR_BFLOAT16, "Ratio"] if has_bfloat16 else []
    return f"{table(header, rows)}\n\nCPU: {processor()}."


def quantized(setting: Setting) -> str:
    runtimes = (OURS, "LiteRT", "OpenVINO")
    rows: list[list[object]] = []
    for threads in (1, 2):
        ratios = []
        for model in (model for model in setting.models if model.large):
            for kind in ("dynamic", "int8"):
                path = setting.quantized(model, kind)
                commands = {
                    name: from_python(setting, name, path, model.input(1), threads, {})
                    for name in runtimes
                }
                ours, *theirs = race(commands, 3 * setting.rounds, turn=0.06).values()
                ratios.append(min(theirs) / ours)
                rows.append(
                    [f"`{path.stem}`", threads, *map(duration, (ours, *theirs)), ratio(ratios[-1])]
                )
        rows.append(["Geometric mean", threads, "", "", "", mean_ratio(ratios)])
    header = ["File", "Threads", *runtimes, "Against the better peer"]
    return f"{table(header, rows)}\n\nCPU: {processor()}."
