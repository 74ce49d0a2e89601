"""A trained network, whose ReLUs give far more zeros than those of random weights do."""

import numpy as np

from compare.machine import processor
from compare.models import Model
from compare.narrow import from_python
from compare.report import duration, ratio, table
from compare.setting import OURS, Setting
from compare.transfer import draw
from compare.worker import race


def trained(setting: Setting) -> str:
    ours = setting.pretrained()
    theirs = setting.converted("OpenVINO", Model(ours.name, (224, 224, 3)), 1)
    assert theirs
    picture = draw("discs", np.random.default_rng(0)).resize((224, 224))
    x = np.array([picture], np.float32)
    rows = []
    for threads in (1, 2):
        commands = {
            name: from_python(setting, name, path, x, threads, {})
            for name, path in ((OURS, ours), ("OpenVINO", theirs))
        }
        mine, peer = race(commands, 3 * setting.rounds).values()
        rows.append([threads, duration(mine), duration(peer), ratio(peer / mine)])
    return f"{table(['Threads', OURS, 'OpenVINO', 'Ratio'], rows)}\n\nCPU: {processor()}."
