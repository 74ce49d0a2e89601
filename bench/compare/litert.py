"""TFLite files that other people trained and published, against LiteRT."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np

from compare.machine import processor
from compare.narrow import from_python
from compare.peer import Array, load_litert, median_seconds
from compare.report import duration, mean_ratio, ratio, table
from compare.setting import OURS, Setting
from compare.worker import race

MEDIAPIPE = "mediapipe==0.10.14"
# Below this, a call from Python is much of the time.
TINY_SECONDS = 1e-4


def mediapipe_files(cache: Path) -> list[Path]:
    folder = cache / "mediapipe"
    if not folder.exists():
        download = ["pip", "download", "--quiet", "--no-deps", "--dest", str(folder), MEDIAPIPE]
        subprocess.run([sys.executable, "-m", *download], check=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            for name in wheel.namelist():
                if name.endswith(".tflite"):
                    (folder / Path(name).name).write_bytes(wheel.read(name))
    return sorted(folder.glob("*.tflite"))


def input_for(path: Path) -> Array | None:
    """None if the file has several inputs, is tiny, or is one that LiteRT cannot run."""
    from ai_edge_litert.interpreter import Interpreter

    first, *others = Interpreter(model_path=str(path)).get_input_details()
    values = np.random.default_rng(0).uniform(0, 1, first["shape"])
    if np.issubdtype(first["dtype"], np.integer):
        limits = np.iinfo(first["dtype"])
        values = limits.min + values * (limits.max - limits.min)
    x = values.astype(first["dtype"])
    try:
        run, _ = load_litert(str(path), 1, x)
    except RuntimeError:
        return None
    return None if others or median_seconds(run, 0.02) < TINY_SECONDS else x


def litert(setting: Setting) -> str:
    others = sorted((setting.third_party.parent / "tflite").glob("*.tflite"))
    distinct = {path.read_bytes(): path for path in [*others, *mediapipe_files(setting.cache)]}
    rows: list[list[object]] = []
    ratios: dict[int, list[float]] = {1: [], 2: []}
    for path in sorted(distinct.values(), key=lambda path: path.name):
        if (x := input_for(path)) is None:
            continue
        rows.append([f"`{path.stem}`"])
        for threads, so_far in ratios.items():
            commands = {
                name: from_python(setting, name, path, x, threads, {}) for name in (OURS, "LiteRT")
            }
            ours, theirs = race(commands, setting.rounds, turn=0.08).values()
            so_far.append(theirs / ours)
            rows[-1] += [duration(ours), duration(theirs), ratio(theirs / ours)]
    rows.append(["Geometric mean", "", "", mean_ratio(ratios[1]), "", "", mean_ratio(ratios[2])])
    header = ["File", OURS, "LiteRT", "Ratio", f"{OURS}, 2 threads", "LiteRT, 2 threads", "Ratio"]
    return f"{table(header, rows)}\n\nCPU: {processor()}."
