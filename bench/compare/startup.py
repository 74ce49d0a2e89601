"""The time to a first result and the peak memory, in fresh processes."""

import contextlib
import os
import time
from dataclasses import replace
from statistics import median

import numpy as np

from compare.job import Feed, Job
from compare.machine import processor
from compare.models import WIDE
from compare.report import duration, mean_ratio, ratio, table
from compare.setting import OURS, TENSORFLOW, Setting, best_tensorflow
from compare.worker import Command, Worker, race, started

STARTS = 3


def start_once(command: Command, pause: float = 0) -> tuple[float, float]:
    """A virtual machine may return its free memory to the host, as it does during a pause."""
    np.ones(1 << 29, np.uint8)
    time.sleep(pause)
    with started(command) as worker:
        seconds = worker.answer()
        worker.measure(0.05)
        return seconds, worker.peak_bytes()


def with_cache(setting: Setting, command: Command) -> Command:
    cache = {"ANABRANCH_CACHE": str(setting.scratch / "weights")}
    return replace(command, environment={**command.environment, **cache})


def mebibytes(size: float) -> str:
    return f"{size / 2**20:.0f} MiB"


def startup(setting: Setting) -> str:
    rows, sooner, cached, smaller = [], [], [], []
    for model in setting.models + (list(WIDE.values()) if setting.has_all_models else []):
        commands = setting.sessions(setting.job(model), 1)
        commands["cached"] = with_cache(setting, commands[OURS])
        start_once(commands["cached"])
        os.sync()
        starts = [{name: start_once(c) for name, c in commands.items()} for _ in range(STARTS)]
        seconds = {name: median(start[name][0] for start in starts) for name in commands}
        peaks = {name: median(start[name][1] for start in starts) for name in commands}
        theirs = best_tensorflow(seconds)
        sooner.append(theirs / seconds[OURS])
        cached.append(theirs / seconds["cached"])
        smaller.append(best_tensorflow(peaks) / peaks[OURS])
        times = [duration(theirs), duration(seconds[OURS]), ratio(sooner[-1])]
        times += [duration(seconds["cached"]), ratio(cached[-1])]
        rows.append([f"`{model.name}`", *times, mebibytes(peaks[OURS]), ratio(smaller[-1])])
    means = [cell for ratios in (sooner, cached, smaller) for cell in ("", mean_ratio(ratios))]
    rows.append(["Geometric mean", "", *means])
    header = ["Model", TENSORFLOW, OURS, "Ratio", "With a warm cache", "Ratio"]
    header += ["Peak memory", "Times smaller"]
    pause = f"{after_a_pause(setting)} " if setting.has_all_models else ""
    return f"{table(header, rows)}\n\n{pause}CPU: {processor()}."


def after_a_pause(setting: Setting) -> str:
    commands = setting.sessions(setting.job(WIDE["distilbert"]), 1)
    seconds = {
        name: median(start_once(command, pause=5)[0] for _ in range(STARTS))
        for name, command in commands.items()
    }
    ours, theirs = seconds[OURS], best_tensorflow(seconds)
    return (
        f"After five idle seconds, `distilbert` takes {duration(ours)} against"
        f" {duration(theirs)}, which is {ratio(theirs / ours)}."
    )


def sharing(setting: Setting) -> str:
    """Several processes on one model."""
    plain = setting.session(OURS, setting.job(WIDE["distilbert"]), 1)
    start_once(cached := with_cache(setting, plain))
    rows = []
    for name, command in {"No cache": plain, "A warm cache": cached}.items():
        with contextlib.ExitStack() as stack:
            workers: list[Worker] = []
            totals = []
            for _ in range(4):
                workers.append(stack.enter_context(started(command)))
                workers[-1].answer()
                totals.append(sum(worker.proportional_bytes() for worker in workers))
        rows.append(
            [name, mebibytes(totals[0]), mebibytes(totals[-1]), ratio(totals[-1] / totals[0])]
        )
    for row, seconds in zip(
        rows, race({"": plain, "cached": cached}, setting.rounds).values(), strict=True
    ):
        row.append(duration(seconds))
    header = ["", "One process", "Four together", "Relative", "A warm call"]
    return f"{table(header, rows)}\n\nCPU: {processor()}."


def field(number: int, payload: bytes) -> bytes:
    """A protocol buffer's field of fewer than 128 bytes."""
    return bytes([number << 3 | 2, len(payload)]) + payload


def float_node(name: str, op: str, type_attr: str, *inputs: str) -> bytes:
    """One node of a GraphDef."""
    attr = field(1, type_attr.encode()) + field(2, bytes([6 << 3, 1]))
    edges = b"".join(field(3, source.encode()) for source in inputs)
    return field(1, field(1, name.encode()) + field(2, op.encode()) + edges + field(5, attr))


def graph_size(setting: Setting) -> str:
    """A chain in which no node can be folded away."""
    rows = []
    for size in (10_000, 100_000):
        nodes = [float_node("n0", "Placeholder", "dtype")]
        nodes += [
            float_node(f"n{i}", "Sub" if i % 2 else "Maximum", "T", "n0", f"n{i - 1}")
            for i in range(1, size)
        ]
        path = setting.scratch / "chain.pb"
        path.write_bytes(b"".join(nodes))
        job = Job(path, [f"n{size - 1}:0"], [[Feed.of("n0:0", np.ones(4, np.float32))]])
        seconds = median(start_once(setting.session(OURS, job, 1))[0] for _ in range(STARTS))
        rows.append([f"{size:,}", duration(seconds), duration(seconds / size)])
    return table(["Nodes", "First result", "For each node"], rows)
