"""Where things are, what is cached, and how each runtime is started."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from compare.job import Job
from compare.models import MODELS, WIDE, Model, serving_job
from compare.worker import Command

OURS = "Anabranch"
TENSORFLOW = "libtensorflow"
ONEDNN = "libtensorflow, oneDNN"
LIBRARIES = (OURS, TENSORFLOW, ONEDNN)
# The other peers, each with the name of a converted model's file.
PEERS = {
    "OpenVINO": "{name}.xml",
    "ONNX Runtime": "{name}.onnx",
    "LiteRT": "{name}-{batch}.tflite",
}


@dataclass(frozen=True)
class Setting:
    library: Path
    cli: Path
    tensorflow: Path
    cache: Path
    source: Path
    third_party: Path
    scratch: Path
    models: list[Model]
    rounds: int

    @property
    def has_all_models(self) -> bool:
        return len(self.models) == len(MODELS)

    def saved_model(self, model: Model) -> Path:
        folder = self.cache / "models" / model.name
        if not folder.exists():
            script = self.source / ("make_wide.py" if model.name in WIDE else "make_models.py")
            subprocess.run([sys.executable, script, folder.parent, model.name], check=True)
        return folder

    def quantized(self, model: Model, kind: str) -> Path:
        """A TFLite file, whose kind is "dynamic" or "int8"."""
        path = self.cache / "quantized" / f"{model.name}.{kind}.tflite"
        if not path.exists():
            words = [self.source / "quantize.py", path.parent, self.saved_model(model)]
            subprocess.run([sys.executable, *words], check=True)
        return path

    def made_by(self, module: str, name: str) -> Path:
        folder = self.cache / "models" / name
        if not folder.exists():
            subprocess.run([sys.executable, "-m", f"compare.{module}", folder], check=True)
        return folder

    def pretrained(self) -> Path:
        """Microsoft's ResNet-50."""
        return self.made_by("pretrained", "resnet50_pretrained")

    def encoder(self) -> Path:
        return self.made_by("make_encoder", "encoder")

    def converted(self, peer: str, model: Model, batch: int) -> Path | None:
        """The model in the peer's format, or None if it cannot be. Delete the log to try again."""
        path = self.cache / "converted" / PEERS[peer].format(name=model.name, batch=batch)
        log = path.with_name(path.name + ".log")
        if not log.exists():
            print(f"Converting {path.name}", flush=True)
            path.parent.mkdir(exist_ok=True)
            words = [peer, self.saved_model(model), path, batch, *model.example_shape]
            command = [sys.executable, "-m", "compare.convert", *map(str, words)]
            log.write_bytes(subprocess.run(command, capture_output=True, check=False).stderr)
        return path if path.exists() else None

    def job(self, model: Model, batch: int = 1) -> Job:
        return serving_job(self.saved_model(model), model.input(batch))

    def driver(self, name: str, cores: int, *words: object, output: Path | None = None) -> Command:
        """The C++ driver on one of LIBRARIES."""
        library = self.library if name == OURS else self.tensorflow
        arguments = [str(word) for word in (self.cache / "driver", library, *words)]
        environment = {"TF_ENABLE_ONEDNN_OPTS": str(int(name == ONEDNN))}
        return Command(arguments, cores, environment, output)

    def session(self, name: str, job: Job, cores: int, callers: int = 0) -> Command:
        """With `callers`, that many threads share the session and their throughput is timed."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        output = folder / "output"
        path = job.write(folder, cores, output)
        return self.driver(name, cores, "model", path, callers, output=output)

    def sessions(self, job: Job, cores: int) -> dict[str, Command]:
        return {name: self.session(name, job, cores) for name in LIBRARIES}

    def peers(
        self, model: Model, batch: int, cores: int, names: Iterable[str] = PEERS
    ) -> dict[str, Command]:
        """Those that can convert the model."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        np.save(folder / "x.npy", model.input(batch))
        commands = {}
        for peer in names:
            if path := self.converted(peer, model, batch):
                words = [peer, path, cores, folder / "x.npy", folder / peer]
                arguments = [sys.executable, "-m", "compare.peer", *map(str, words)]
                commands[peer] = Command(arguments, cores, output=folder / peer)
        return commands


def best_tensorflow(results: dict[str, float]) -> float:
    return min(results[TENSORFLOW], results[ONEDNN])
