"""Raw text to token ids, beside TensorFlow Text."""

import os
import sys

from compare.machine import processor
from compare.report import duration, ratio, table
from compare.setting import OURS, Setting
from compare.worker import Command, race
from compare.xla import exported

TOKENIZERS = {"bert": "BERT", "fast_bert": "BERT, fast tokenizer", "t5": "T5"}
BATCHES = (10_000, 32)


def tokenizers(setting: Setting) -> str:
    folder = exported(setting, "tokenizers", "make_tokenizers")
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(setting.cli.parents[1] / "python")])
    rows = []
    for name, title in TOKENIZERS.items():
        for batch in BATCHES:
            outputs = {each: setting.scratch / each for each in ("anabranch", "tensorflow")}
            commands = {}
            for package, output in outputs.items():
                words = [sys.executable, "-m", "compare.text_user", package, folder / name]
                arguments = [str(word) for word in (*words, batch, output)]
                commands[package] = Command(arguments, 1, {"PYTHONPATH": path})
            ours, theirs = race(commands, setting.rounds).values()
            if len({output.read_bytes() for output in outputs.values()}) != 1:
                raise RuntimeError(f"the runtimes give different tokens for {title}")
            cells = [duration(ours), duration(theirs), ratio(theirs / ours)]
            rows.append([title, f"{batch:,}", *cells])
    header = ["Preprocessing", "Batch", OURS, "TensorFlow Text", "Ratio"]
    return f"{table(header, rows)}\n\nCPU: {processor()}."
