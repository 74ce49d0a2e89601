"""What the results were measured on."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from compare.setting import Setting

PACKAGES = {
    "OpenVINO": "openvino",
    "ONNX Runtime": "onnxruntime",
    "tf2onnx": "tf2onnx",
    "LiteRT": "ai-edge-litert",
}


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
    info = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    cpu = info.get("model name", platform.machine())
    if "cpu family" in info:
        cpu += f" (family {info['cpu family']}, model {info['model']})"
    if "avx512f" in info.get("flags", ""):
        cpu += " with AVX-512"
    return cpu


def machine(setting: Setting) -> str:
    # The library's file is named for its version.
    tensorflow = re.sub(r"\.so\.?", " ", setting.tensorflow.resolve().name)
    versions = [tensorflow, *(f"{name} {version(package)}" for name, package in PACKAGES.items())]
    cores = len(os.sched_getaffinity(0))
    return f"- CPU: {processor()}, {cores} cores.\n- Peers: {', '.join(versions)}."
