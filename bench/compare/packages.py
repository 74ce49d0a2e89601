"""The archive and the wheel for any Linux, beside the plain build."""

import shutil
from dataclasses import replace
from statistics import median

from compare.doors import python_users
from compare.machine import processor
from compare.models import MODELS
from compare.report import duration, table
from compare.setting import OURS, Setting
from compare.startup import STARTS, start_once
from compare.worker import Command, race

# A few percent show only in many short turns, and where its memory lies changes a process's speed.
PROCESSES, ROUNDS, TURN = 7, 5, 0.04


def packages(setting: Setting) -> str | None:
    folder = setting.cli.parents[1] / "packages"
    archives = sorted(folder.glob("anabranch-[0-9]*-linux-x86_64.tar.gz"))
    wheels = sorted(folder.glob("anabranch-*-abi3-*x86_64.whl"))
    if not archives or not wheels:
        return None
    shutil.unpack_archive(archives[-1], setting.scratch / "archive")
    shutil.unpack_archive(wheels[-1], setting.scratch / "wheel", "zip")
    builds = [setting, replace(setting, library=setting.scratch / "archive/lib/libtensorflow.so")]

    def both(plain: Command, packaged: Command) -> list[float]:
        commands = {"plain": plain, "packaged": packaged}
        races = [race(commands, ROUNDS, TURN) for _ in range(PROCESSES)]
        return [median(each[name] for each in races) for name in commands]

    rows = {
        f"`{model.name}` on {label}": both(
            *(build.session(OURS, setting.job(model), cores) for build in builds)
        )
        for model in setting.models
        for cores, label in ((1, "one thread"), (2, "two"))
    }
    rows["Eager `AddV2`"] = both(*(build.driver(OURS, 2, "eager", 0) for build in builds))
    user = python_users(setting, MODELS["mlp"])["anabranch"]
    path = f"{setting.scratch / 'wheel'}:{user.environment['PYTHONPATH']}"
    rows["`mlp` from Python"] = both(user, replace(user, environment={"PYTHONPATH": path}))
    commands = [build.session(OURS, setting.job(MODELS["mlp"]), 1) for build in builds]
    starts = [[start_once(command)[0] for command in commands] for _ in range(5 * STARTS)]
    rows["The first result of `mlp`"] = [median(each) for each in zip(*starts, strict=True)]

    cells = [[name, duration(a), duration(b), f"{b / a:.3f}"] for name, (a, b) in rows.items()]
    return f"{table(['', 'Plain build', 'Package', 'Relative'], cells)}\n\nCPU: {processor()}."
