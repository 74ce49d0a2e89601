"""Times the five benchmark models on a PJRT plugin's first device, beside JAX on its own first.

python gpu.py PLUGIN MODELS SOURCE. MODELS is where SOURCE/make_models.py wrote them. Each call
takes its input from the host and brings its result back. Both sides multiply in full float32.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

NAMES = ("mlp", "lstm", "minilm", "mobilenet_v2", "resnet50")
BATCHES = (1, 32)
SECONDS = 2


def ours(plugin: str, model: Path, _: Path) -> tuple[Callable[[Any], Any], Any]:
    import anabranch

    anabranch.load_pjrt_plugin(plugin)
    loaded = anabranch.load(model)
    return loaded, loaded.signatures["serving_default"].inputs["x"]


def of_jax(_: str, model: Path, source: Path) -> tuple[Callable[[Any], Any], Any]:
    os.environ["KERAS_BACKEND"] = "jax"
    sys.path.insert(0, str(source))
    import jax
    import make_models

    jax.config.update("jax_default_matmul_precision", "highest")
    make_models.cnn = lambda application, _: application(weights=None, classifier_activation=None)
    built = make_models.MODELS[model.name](np.random.default_rng(0))
    state = [
        [v.value for v in group]
        for group in (built.trainable_variables, built.non_trainable_variables)
    ]
    call = jax.jit(lambda weights, x: built.stateless_call(*weights, x, training=False)[0])
    return lambda x: np.asarray(call(state, x)), built.inputs[0]


def milliseconds(call: Callable[[Any], Any], x: Any) -> float:
    call(x)
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        call(x)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> None:
    plugin, models, source, *one = sys.argv[1:]
    if one:
        side, name = one
        call, spec = {"ours": ours, "jax": of_jax}[side](plugin, Path(models, name), Path(source))
        print(
            *(
                milliseconds(call, np.ones((batch, *spec.shape[1:]), spec.dtype))
                for batch in BATCHES
            )
        )
        return
    print("| Model | Batch | Ours, ms | JAX, ms | Speed against JAX |\n|---|--:|--:|--:|--:|")
    for name in NAMES:
        # A process each, as either takes most of the device's memory.
        sides = [
            subprocess.check_output([sys.executable, *sys.argv, side, name]).split()[
                -len(BATCHES) :
            ]
            for side in ("ours", "jax")
        ]
        for batch, mine, theirs in zip(BATCHES, *(map(float, side) for side in sides), strict=True):
            print(
                f"| `{name}` | {batch} | {mine:.3f} | {theirs:.3f} | {theirs / mine:.2f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
