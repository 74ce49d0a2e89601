"""Times a peer as driver/main.cc does: python -m compare.peer PEER MODEL THREADS INPUT OUTPUT

Inputs and outputs are bound once, so that a run is the peer's thinnest call from Python.
"""

import functools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Run = Callable[[], object]
Loaded = tuple[Run, Callable[[], Array]]  # How to run, and how to read the last output.

SAMPLE_SECONDS = 2e-4


def load_openvino(path: str, threads: int, x: Array, precision: str = "f32") -> Loaded:
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(x.shape))
    config = {
        "INFERENCE_PRECISION_HINT": precision,  # Some CPUs default to bfloat16.
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = core.compile_model(model, "CPU", config).create_infer_request()
    tensor = openvino.Tensor(x)
    # The native method, without the Python wrapper that sorts out its arguments.
    infer = super(openvino.InferRequest, request).infer
    run = functools.partial(infer, tensor, True, False)
    return run, lambda: request.get_output_tensor().data


def load_onnx(path: str, threads: int, x: Array) -> Loaded:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    batch = onnxruntime.InferenceSession(path, options).get_inputs()[0].shape[0]
    options.add_free_dimension_override_by_name(batch, len(x))
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    binding = session.io_binding()
    binding.bind_cpu_input(session.get_inputs()[0].name, x)
    binding.bind_output(session.get_outputs()[0].name)
    run = functools.partial(session.run_with_iobinding, binding)
    return run, lambda: binding.copy_outputs_to_cpu()[0]


def load_litert(path: str, threads: int, x: Array) -> Loaded:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=path, num_threads=threads)  # XNNPACK is the default.
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    output = interpreter.get_output_details()[0]["index"]
    return interpreter.invoke, lambda: interpreter.get_tensor(output)


def load_ours(path: str, threads: int, x: Array) -> Loaded:
    import anabranch

    signature = next(iter(anabranch.load(path, threads=threads).signatures.values()))
    run = functools.partial(signature, x)
    return run, lambda: next(iter(run().values()))


LOADERS: dict[str, Callable[[str, int, Array], Loaded]] = {
    "OpenVINO": load_openvino,
    "OpenVINO, bfloat16": functools.partial(load_openvino, precision="bf16"),
    "ONNX Runtime": load_onnx,
    "LiteRT": load_litert,
    "Anabranch": load_ours,
}


def median_seconds(run: Run, duration: float) -> float:
    samples: list[float] = []
    repeats = 1
    end = time.perf_counter() + duration
    while not samples or time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(repeats):
            run()
        seconds = time.perf_counter() - start
        if seconds < SAMPLE_SECONDS:
            repeats *= 2
        else:
            samples.append(seconds / repeats)
    return statistics.median(samples)


def main() -> None:
    peer, model, threads, input_file, output_file = sys.argv[1:]
    x = np.load(input_file)
    start = time.perf_counter()
    run, output = LOADERS[peer](model, int(threads), x)
    run()
    output().tofile(output_file)
    print(time.perf_counter() - start, flush=True)
    for duration in sys.stdin:
        print(median_seconds(run, float(duration)), flush=True)


if __name__ == "__main__":
    main()
