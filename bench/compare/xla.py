"""Models that TensorFlow runs through XLA: exports from JAX, and a compiled `generate`."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median

import numpy as np

from compare.job import Job
from compare.machine import processor
from compare.models import Model, serving_job
from compare.report import duration, ratio, table
from compare.setting import OURS, TENSORFLOW, Setting, best_tensorflow
from compare.startup import STARTS, start_once
from compare.worker import race

THREADS = (1, 2)
TWIN = "Its TensorFlow form"
# "The river left its old bed in the spring, and by the autumn it had", for GPT-2.
PROMPT = [464, 7850, 1364, 663, 1468, 3996, 287, 262, 6076, 11, 290, 416, 262, 23608, 340, 550]


def exported(setting: Setting, name: str, script: str, *words: object) -> Path:
    folder = setting.cache / "models" / name
    if not folder.exists():
        command = [sys.executable, "-m", f"compare.{script}", folder, *words]
        path = os.pathsep.join(
            map(str, [Path(__file__).parents[1], setting.cache / "peers" / "jax"])
        )
        environment = {**os.environ, "PYTHONPATH": path}
        subprocess.run([str(word) for word in command], env=environment, check=True)
    return folder


def jax_job(setting: Setting, model: Model) -> Job:
    twin = setting.saved_model(model)
    folder = exported(setting, f"{model.name}_jax", "make_jax", twin, setting.source)
    return serving_job(folder, model.input(1))


def jax(setting: Setting) -> str:
    rows, first_rows = [], []
    for model in (model for model in setting.models if model.large):
        job = jax_job(setting, model)
        for threads in THREADS:
            commands = setting.sessions(job, threads)
            commands[TWIN] = setting.session(OURS, setting.job(model), threads)
            seconds = race(commands, setting.rounds)
            ours, twin, theirs = seconds[OURS], seconds[TWIN], best_tensorflow(seconds)
            cells = [duration(twin), ratio(ours / twin), duration(theirs), ratio(theirs / ours)]
            rows.append([f"`{model.name}`", threads, duration(ours), *cells])
        commands = setting.sessions(job, 1)
        starts = [{name: start_once(c)[0] for name, c in commands.items()} for _ in range(STARTS)]
        seconds = {name: median(start[name] for start in starts) for name in commands}
        ours, theirs = seconds[OURS], best_tensorflow(seconds)
        first_rows.append(
            [f"`{model.name}`", duration(ours), duration(theirs), ratio(theirs / ours)]
        )
    header = ["Model", "Threads", OURS, TWIN, "Times as long", TENSORFLOW, "Ratio"]
    first = table(["First result", OURS, TENSORFLOW, "Ratio"], first_rows)
    return f"{table(header, rows)}\n\n{first}\n\nCPU: {processor()}."


def generate(setting: Setting) -> str:
    folder = exported(setting, "distilgpt2", "make_generator")
    job = serving_job(folder, np.array([PROMPT], np.int32))
    rows = []
    for threads in THREADS:
        commands = setting.sessions(job, threads)
        seconds = race(commands, setting.rounds)
        if len({c.output.read_bytes() for c in commands.values() if c.output}) != 1:
            raise RuntimeError("the runtimes generate different tokens")
        ours, theirs = seconds[OURS], best_tensorflow(seconds)
        rows.append([threads, duration(ours), duration(theirs), ratio(theirs / ours)])
    return f"{table(['Threads', OURS, TENSORFLOW, 'Ratio'], rows)}\n\nCPU: {processor()}."
