"""The recorded models and the parallel device's contract, on the devices of a PJRT plugin.

python conformance.py BUILD CONFORMANCE [MODEL...], with ANABRANCH_PJRT_PLUGIN set. Each further
MODEL is compared with its own results on the CPU. The contract is checked if the plugin is asked
for the four CPU devices that it needs.
"""

import gzip
import json
import multiprocessing
import os
import re
import subprocess
import sys
from pathlib import Path

build, corpus, *others = map(Path, sys.argv[1:])
library = str(build / "lib/libtensorflow.so")
ON_THE_HOST = re.compile(
    r"= (_?(Batch)?MatMul\w*|Einsum|_?(Depthwise)?Conv\w*|_Dense|_Attention|\w*LSTM\w*)\("
)


def has_products_on_the_device(model, *options):
    command = [build / "bin/anabranch", "inspect", model, "--plan", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if idle := re.search(r"the tensor '(.*):0' is to be fed, but", done.stderr):
        return has_products_on_the_device(
            model, *(each for each in options if not re.search(f"={idle[1]}[:=]", each))
        )
    plan = done.stdout
    left = [names[0] for names in ON_THE_HOST.findall(plan.partition("== fuse")[2])]
    if left or "== offload" not in plan:
        print(f"FAIL {model}: on the host are {left} {done.stderr}")
        return False
    return True


def recorded_requests():
    """Each model's path, with the options that ask for one of its recorded runs."""
    for manifest in sorted(corpus.glob("models/*/case.json.gz")):
        case = json.loads(gzip.decompress(manifest.read_bytes()))
        for run in case["runs"]:
            options = [f"--tag={tag}" for tag in case["tags"]]
            options += [f"--fetch={name}" for name in run["fetches"]]
            for name, value in run["feeds"].items():
                options += [
                    f"--feed={name}",
                    f"--shape={name.removesuffix(':0')}={','.join(map(str, value['shape']))}",
                ]
            if run["fetches"]:
                yield manifest.with_name(case["file"]), *options


def agrees_with_the_cpu(path):
    import anabranch
    import numpy as np

    host, device = anabranch.load(path, device="CPU"), anabranch.load(path)
    (spec,) = host.signatures["serving_default"].inputs.values()
    x = np.random.default_rng(0).normal(size=[n or 2 for n in spec.shape])
    x = abs(x * 1000).astype(spec.dtype) if spec.dtype.kind == "i" else x.astype(spec.dtype)
    error = abs(device(x) - host(x)).max() / abs(host(x)).max()
    print(f"{path.name} on {device.device}: {error:.1e} of its largest output from the CPU's")
    return device.device != host.device and error < 1e-4


def check_the_contract():
    sys.path.insert(0, str(corpus))
    import run_parallel

    run_parallel.cpu = lambda index: f"{run_parallel.TASK}XLA_CPU:{index}"
    sys.argv[1:] = ["--lib", library]
    sys.exit(run_parallel.main())


def main():
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"  # The plugin's own log.
    passed = []
    for folder in "models", "xla":
        command = [
            sys.executable,
            "-B",
            corpus / "run_models.py",
            "--lib",
            library,
            "--models",
            corpus / folder,
        ]
        passed.append(subprocess.run(command, check=False).returncode == 0)
    plans = [
        has_products_on_the_device(*request) for request in [*recorded_requests(), *zip(others)]
    ]
    print(f"{sum(plans)} of {len(plans)} plans have all their products on the device", flush=True)
    if "cpu_device_count=4" in os.environ["ANABRANCH_PJRT_PLUGIN"]:
        # The Python package has a copy of the library, and a process can hold only one.
        contract = multiprocessing.get_context("fork").Process(target=check_the_contract)
        contract.start()
        contract.join()
        passed.append(contract.exitcode == 0)
    return not all([*passed, *plans, *map(agrees_with_the_cpu, others)])


sys.exit(main())
