"""The server: its throughput, changes of version under load, and overload."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np

from compare.load import HOST, Replies, Server, listening, load
from compare.machine import processor
from compare.models import MODELS
from compare.peer import Array
from compare.report import duration, ratio, table
from compare.setting import OURS, Setting
from compare.worker import race

DENSE_INPUTS, DENSE_WIDTH = 64, 2048
CLIENTS = ("--clients", 32)
CHANGES = 200
PEER: list[object] = [sys.executable, "-m", "compare.server_peer"]


def with_tensorflow(*words: object) -> None:
    subprocess.run([str(word) for word in (*PEER, *words)], check=True, capture_output=True)


def grpc_request(setting: Setting, x: Array) -> Path:
    path = setting.scratch / f"{x.shape}.grpc"
    if not path.exists():
        np.save(setting.scratch / "x.npy", x)
        with_tensorflow("request", setting.scratch / "x.npy", path)
    return path


def rest_request(setting: Setting, x: Array) -> Path:
    path = setting.scratch / f"{x.shape}.json"
    path.write_text(json.dumps({"instances": x.astype(float).round(4).tolist()}))
    return path


def dense_model(setting: Setting) -> tuple[Path, Array]:
    folder = setting.cache / "models" / "dense"
    if not folder.exists():
        with_tensorflow("dense", folder)
    return folder, np.random.default_rng(0).standard_normal((1, DENSE_INPUTS), np.float32)


def serve(setting: Setting, model: Path, *flags: object) -> list[object]:
    ports = ["--port", "{rest}", "--grpc-port", "{grpc}"]
    return [setting.cli, "serve", model, "--name", "m", *ports, *flags]


def rates(setting: Setting, request: Path, *commands: list[object]) -> list[float]:
    """Each server has the first core, and they take turns."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(listening(words, 1)) for words in commands]
        turns = [
            [load(each, request, 1.5, *CLIENTS).rate() for each in servers]
            for _ in range(setting.rounds)
        ]
        for words, each in zip(commands, servers, strict=True):
            if words[0] == setting.cli and each.failures():
                raise RuntimeError(f"{words} has failed requests")
    return [median(column) for column in zip(*turns, strict=True)]


def server(setting: Setting) -> str:
    def row(what: str, ours: float, other: str, theirs: float) -> list[str]:
        return [what, f"{ours:,.0f}", other, f"{theirs:,.0f}", ratio(ours / theirs)]

    model = MODELS["mlp"]
    path, x = setting.saved_model(model), model.input(1)
    baseline = [*PEER, "serve", path, "{grpc}"]
    ours, theirs = rates(setting, grpc_request(setting, x), serve(setting, path), baseline)
    (rest,) = rates(setting, rest_request(setting, x), serve(setting, path))
    rows = [row("`mlp` over gRPC", ours, "Python TensorFlow over gRPC", theirs)]
    rows.append(row("`mlp` over REST", rest, "The same", theirs))

    model = MODELS["mobilenet_v2"]
    request = grpc_request(setting, model.input(1))
    (ours,) = rates(setting, request, serve(setting, setting.saved_model(model)))
    alone = race({OURS: setting.session(OURS, setting.job(model), 1)}, setting.rounds, turn=0.5)
    rows.append(row("`mobilenet_v2` over gRPC", ours, "In one process", 1 / alone[OURS]))

    path, x = dense_model(setting)
    commands = serve(setting, path, "--batch"), serve(setting, path)
    ours, theirs = rates(setting, grpc_request(setting, x), *commands)
    rows.append(row("A wide dense model, with `--batch`", ours, "Without", theirs))
    header = ["What is served", "Requests a second", "Beside", "Requests a second", "Ratio"]
    return f"{table(header, rows)}\n\nCPU: {processor()}."


def change_versions(running: Server, base: Path, source: Path) -> list[float]:
    """Gives the server's memory after each change."""
    sizes = []
    for number in range(2, 2 + CHANGES):
        shutil.copytree(source, base / "next", copy_function=os.link)
        (base / "next").rename(base / str(number))
        while '"END"' not in running.page(f"/v1/models/m/versions/{number - 1}"):
            time.sleep(0.02)
        shutil.rmtree(base / str(number - 1))
        sizes.append(running.mebibytes())
    return sizes


def joined(parts: list[Replies]) -> Replies:
    return Replies(*(np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])))


def versions(setting: Setting) -> str:
    model = MODELS["mobilenet_v2"]
    source = shutil.copytree(setting.saved_model(model), setting.scratch / "version")
    base = setting.scratch / "versions"
    shutil.copytree(source, base / "1")
    request = grpc_request(setting, model.input(1))
    (monitoring := setting.scratch / "monitoring").write_text("prometheus_config { enable: true }")
    words: list[object] = [setting.cli.with_name("tensorflow_model_server"), f"--host={HOST}"]
    words += ["--port={grpc}", "--rest_api_port={rest}", f"--monitoring_config_file={monitoring}"]
    words += ["--model_name=m", f"--model_base_path={base}", "--file_system_poll_wait_seconds=0.05"]
    clients = ("--clients", 4)
    with listening(words, 2) as running, ThreadPoolExecutor() as pool:
        steady = load(running, request, 8, *clients)
        changes = pool.submit(change_versions, running, base, source)
        parts = []
        while not changes.done():
            parts.append(load(running, request, 2, *clients))
        sizes, lost = changes.result(), running.failures()
    changing = joined(parts)
    lost += int((changing.statuses != 200).sum())
    rows = [
        ["Steady", f"{len(steady.starts):,}", duration(steady.slow()), ratio(1)],
        [
            f"During {CHANGES} changes",
            f"{len(changing.starts):,}",
            duration(changing.slow()),
            ratio(changing.slow() / steady.slow()),
        ],
    ]
    return (
        f"{table(['', 'Requests', '99th percentile', 'Relative'], rows)}\n\n"
        f"{lost} requests failed. Resident memory was {median(sizes[10:30]):.0f} MiB around the "
        f"twentieth change, and {median(sizes[-20:]):.0f} MiB at the end. CPU: {processor()}."
    )


def overload(setting: Setting) -> str:
    connections, queue, seconds = 512, 64, 10
    path, x = dense_model(setting)
    request = rest_request(setting, x)
    with listening(serve(setting, path, "--max-queue", queue), 1) as running:
        before, memory = load(running, request, 3, *CLIENTS).rate(), running.mebibytes()
        each = 11 * before / connections  # One that waits in the queue falls behind.
        flood = load(running, request, seconds, "--clients", connections, "--rps", each)
        peak = running.mebibytes("VmHWM")
        after = load(running, request, 3, *CLIENTS).rate()
    model = MODELS["mobilenet_v2"]
    with listening(serve(setting, setting.saved_model(model)), 1) as running:
        images = grpc_request(setting, model.input(1))
        load(running, images, seconds, "--clients", 100, "--max-concurrent-streams", 100)
        images_peak, refused = running.mebibytes("VmHWM"), running.failures()
        load(running, images, 2, *CLIENTS)
        if running.failures() > refused + connections:
            raise RuntimeError("the server has not recovered")
        time.sleep(2)
        images_after = running.mebibytes()
    offered = len(flood.starts) / seconds
    rows = [
        ["Before", "", f"{before:,.0f}", "", f"{memory:.0f} MiB"],
        [
            "Overloaded",
            ratio(offered / before),
            f"{flood.rate():,.0f}",
            duration(flood.slow(503)),
            f"{peak:.0f} MiB",
        ],
        ["Right after", "", f"{after:,.0f}", "", ""],
    ]
    header = ["", "Load", "Answered a second", "99th percentile of a refusal", "Peak memory"]
    return (
        f"{table(header, rows)}\n\nWith the default limits and 10,000 images of 0.6 MB under way "
        f"over gRPC, it refused {refused:,} and took at most {images_peak:,.0f} MiB, and "
        f"{images_after:,.0f} MiB four seconds later. CPU: {processor()}."
    )
