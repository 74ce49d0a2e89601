"""Processes that time one workload each, and the rounds in which they take turns."""

import contextlib
import os
import signal
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

# Of the largest reference value. Sums in another order stay well inside it; bfloat16 does not.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Command:
    """How to start a worker, and where it leaves its first outputs."""

    arguments: list[str]
    cores: int
    environment: Mapping[str, str] = field(default_factory=dict)
    output: Path | None = None


def pinned(cores: int) -> list[str]:
    """The words that confine a command to that many cores."""
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]


class Worker:
    """A process that speaks the protocol of driver/main.cc."""

    def __init__(self, command: Command) -> None:
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            pinned(command.cores) + command.arguments,
            env={**os.environ, **command.environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )

    def answer(self) -> float:
        """The next number printed. The process is then stopped, as idle threads may spin."""
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            self._log.seek(0)
            raise RuntimeError(f"{self._process.args!r} failed:\n{self._log.read()[-2000:]}")
        self._process.send_signal(signal.SIGSTOP)
        return float(line)

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def measure(self, duration: float) -> float:
        """The seconds for one run, after working for about `duration`."""
        self.resume()
        print(duration, file=self._process.stdin, flush=True)
        return self.answer()

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    def proportional_bytes(self) -> int:
        """Its resident memory, with each page divided among the processes that share it."""
        rollup = Path(f"/proc/{self._process.pid}/smaps_rollup").read_text()
        return int(rollup.split("Pss:")[1].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self._process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()


@contextlib.contextmanager
def started(command: Command) -> Iterator[Worker]:
    with contextlib.closing(Worker(command)) as worker:
        yield worker


def check_outputs(commands: Mapping[str, Command]) -> None:
    """Raises unless every worker that has outputs gave the same as the first."""
    outputs = [(name, np.fromfile(c.output, "f4")) for name, c in commands.items() if c.output]
    for name, got in outputs[1:]:
        reference, want = outputs[0]
        bound = TOLERANCE * np.abs(want).max(initial=0)
        if got.shape != want.shape or not np.allclose(got, want, rtol=0, atol=bound):
            raise RuntimeError(f"{name} and {reference} differ: {got} against {want}")


def race(commands: Mapping[str, Command], rounds: int, turn: float = 0.12) -> dict[str, float]:
    """Each worker's median seconds. They take turns, so that a noisy moment falls on all alike."""
    with contextlib.ExitStack() as stack:
        workers = {name: stack.enter_context(started(c)) for name, c in commands.items()}
        for worker in workers.values():
            worker.answer()
        check_outputs(commands)
        samples = [{name: w.measure(turn) for name, w in workers.items()} for _ in range(rounds)]
    # Machines switch between speeds. Plain medians could be from rounds at different ones.
    levels = [statistics.geometric_mean(sample.values()) for sample in samples]
    return {
        name: statistics.median(levels)
        * statistics.median(
            sample[name] / level for sample, level in zip(samples, levels, strict=True)
        )
        for name in workers
    }
