"""Servers on loopback, and h2load as their client."""

import contextlib
import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from compare.worker import pinned

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@dataclass(frozen=True)
class Server:
    pid: int
    grpc_port: int
    rest_port: int

    def mebibytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024

    def page(self, path: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{HOST}:{self.rest_port}{path}") as reply:
            return str(reply.read().decode())

    def failures(self) -> int:
        """Of the requests whose clients still waited. h2load does not read gRPC's status."""
        return sum(
            int(float(line.split()[-1]))
            for line in self.page("/monitoring/prometheus/metrics").splitlines()
            if line.startswith(":tensorflow:serving:request_count")
            and not any(f'"{status}"' in line for status in ("OK", "CANCELLED"))
        )


@contextlib.contextmanager
def listening(words: list[object], cores: int) -> Iterator[Server]:
    """The words have {grpc} and {rest} for the ports."""
    grpc, rest = free_port(), free_port()
    command = pinned(cores) + [str(word).format(grpc=grpc, rest=rest) for word in words]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection((HOST, grpc)):
                    break
                time.sleep(0.05)
            else:
                raise RuntimeError(f"{command} has ended")
            yield Server(process.pid, grpc, rest)
        finally:
            process.kill()


@dataclass(frozen=True)
class Replies:
    """For each request: when it began, its HTTP status, and its seconds."""

    starts: NDArray[np.float64]
    statuses: NDArray[np.float64]
    seconds: NDArray[np.float64]

    def rate(self, status: int = 200) -> float:
        return float((self.statuses == status).sum() / np.ptp(self.starts))

    def slow(self, status: int = 200) -> float:
        return float(np.percentile(self.seconds[self.statuses == status], 99))


def load(server: Server, request: Path, seconds: float, *flags: object) -> Replies:
    """From the last core. A request in a .json file goes over REST, and any other over gRPC."""
    log = request.with_suffix(".log")
    log.unlink(missing_ok=True)
    if request.suffix == ".json":
        target = ["--h1", f"http://{HOST}:{server.rest_port}/v1/models/m:predict"]
    else:
        target = ["-Hcontent-type: application/grpc", "-Hte: trailers"]
        target += [f"http://{HOST}:{server.grpc_port}/tensorflow.serving.PredictionService/Predict"]
    words = ["taskset", "-c", max(os.sched_getaffinity(0)), "h2load", "--data", request]
    words += ["--duration", f"{seconds * 1000:.0f}ms", "--log-file", log, *flags, *target]
    subprocess.run([str(word) for word in words], check=True, capture_output=True)
    starts, statuses, times = np.loadtxt(log, ndmin=2).T
    return Replies(starts / 1e6, statuses, times / 1e6)
