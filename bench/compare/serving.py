"""What a server cares for besides latency: small ops, a second core, new shapes and idleness."""

import json
import subprocess
import time
from dataclasses import replace
from statistics import median

import numpy as np

from compare.machine import processor
from compare.models import MODELS, Model, serving_job
from compare.report import duration, ratio, table
from compare.setting import LIBRARIES, OURS, TENSORFLOW, Setting, best_tensorflow
from compare.worker import pinned, race, started

LENGTHS = range(16, 116)
ENCODER_WIDTH = 256


def eager(setting: Setting) -> str:
    commands = {name: setting.driver(name, 2, "eager", 0) for name in LIBRARIES}
    seconds = race(commands | {"parallel": setting.driver(OURS, 2, "eager", 2)}, setting.rounds)
    rows = {
        OURS: seconds[OURS],
        f"{OURS}, on a parallel device of two": seconds["parallel"],
        TENSORFLOW: best_tensorflow(seconds),
    }
    cells = [[name, duration(s), ratio(s / seconds[OURS])] for name, s in rows.items()]
    return table(["Scalar `AddV2`", "Time", "Relative"], cells)


def replica_rate(setting: Setting, model: Model, replicas: int) -> float:
    words = [setting.cli, "bench", setting.saved_model(model), "--replicas", replicas, "--json"]
    result = subprocess.check_output(pinned(replicas) + [str(word) for word in words])
    return float(json.loads(result)["rows_per_second"])


def scaling(setting: Setting) -> str:
    rows = []
    for model in (MODELS["mobilenet_v2"], MODELS["minilm"]):
        commands = {str(n): setting.session(OURS, setting.job(model), n, callers=n) for n in (1, 2)}
        seconds = race(commands, setting.rounds, turn=0.4)
        gains = [
            replica_rate(setting, model, 2) / replica_rate(setting, model, 1) for _ in range(3)
        ]
        callers = seconds["1"] / seconds["2"]
        rate = f"{1 / seconds['1']:.0f} a second"
        rows.append([f"`{model.name}`", rate, ratio(median(gains)), ratio(callers)])
    return table(["Model", "One core", "Two replicas", "Two threads on one session"], rows)


def shapes(setting: Setting) -> str:
    random = np.random.default_rng(0)
    inputs = [
        random.standard_normal((1, length, ENCODER_WIDTH), dtype=np.float32)
        for length in random.permutation(LENGTHS)
    ]
    varying = setting.session(OURS, serving_job(setting.encoder(), *inputs), 1)
    # Every tenth length, each in a process of its own, stands for the ten around it.
    by_length = sorted(inputs, key=lambda x: x.size)
    commands = {
        str(x.shape): replace(
            setting.session(OURS, serving_job(setting.encoder(), x), 1), output=None
        )
        for x in by_length[4::10]
    }
    seconds = race(commands | {"varying": varying}, setting.rounds, turn=0.04)
    changing = seconds.pop("varying") / len(inputs)
    fixed = sum(seconds.values()) / len(seconds)
    rows = [["Fixed", duration(fixed), ratio(1)]]
    rows.append(["Another on every call", duration(changing), ratio(changing / fixed)])
    return table(["Sequence length", "Mean time for a call", "Relative"], rows)


def compiling(setting: Setting) -> str:
    words = [setting.cli.with_name("bench_compiling"), setting.encoder(), 2 * setting.rounds]
    quiet, busy, count = map(float, subprocess.check_output([str(w) for w in words]).split())
    rows = [["Idle", duration(quiet), ratio(1)]]
    rows.append([f"Compiling {count:.0f} new shapes", duration(busy), ratio(busy / quiet)])
    header = ["The other core", "99th percentile of a warm call", "Relative"]
    return f"{table(header, rows)}\n\nCPU: {processor()}."


def idle(setting: Setting) -> str:
    with started(setting.session(OURS, setting.job(MODELS["mobilenet_v2"]), 2)) as worker:
        worker.answer()
        worker.measure(0.1)
        before = worker.cpu_seconds()
        worker.resume()
        time.sleep(2)
        used = worker.cpu_seconds() - before
    return f"In the two seconds after a run on two threads, we used {used * 1e3:.1f} ms of CPU."
