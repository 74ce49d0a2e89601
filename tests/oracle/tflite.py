"""Compares with LiteRT: tflite.py FILE.tflite... SAVED_MODEL...

It needs LiteRT, TensorFlow and build/python. A SavedModel, of one input `x`, is first converted to
float, dynamic-range and int8. A distance is a root mean square, as a share of the values' own.
"""

import sys
import tempfile
from pathlib import Path

import anabranch
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

RANDOM = np.random.default_rng(0)
RUNS = 8


def sample(shape, dtype):
    if np.dtype(dtype).kind == "f":
        return RANDOM.standard_normal(shape).astype(dtype)
    return RANDOM.integers(-128 if dtype == np.int8 else 0, 128, shape).astype(dtype)


def distance(got, want):
    got, want = (np.concatenate([np.ravel(y) for y in ys]).astype(float) for ys in (got, want))
    return np.sqrt(np.mean((got - want) ** 2) / np.mean(want**2))


def run_both(path, inputs=None, kernels=OpResolverType.AUTO):
    """The inputs, our outputs and LiteRT's."""
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    takes, gives = interpreter.get_input_details(), interpreter.get_output_details()
    if interpreter.get_signature_list():
        runner = interpreter.get_signature_runner(next(iter(interpreter.get_signature_list())))
        takes, gives = runner.get_input_details(), runner.get_output_details()
        del runner
    else:
        takes, gives = ({each["name"]: each for each in side} for side in (takes, gives))
    inputs = inputs or [
        [sample(each["shape"], each["dtype"]) for each in takes.values()] for _ in range(RUNS)
    ]
    signature = next(iter(anabranch.load(path).signatures.values()))
    ours, theirs = [], []
    for values in inputs:
        interpreter.reset_all_variables()
        for each, value in zip(takes.values(), values, strict=True):
            interpreter.set_tensor(each["index"], value)
        interpreter.invoke()
        theirs += [interpreter.get_tensor(each["index"]) for each in gives.values()]
        outputs = signature(dict(zip(takes, values, strict=True)))
        ours += [outputs[name] for name in gives]
    return inputs, ours, theirs


def check_file(path):
    _, ours, theirs = run_both(path)
    steps = max(np.abs(a.astype(float) - b).max() for a, b in zip(ours, theirs, strict=True))
    print(f"{path.name}: distance {distance(ours, theirs):.1e}, at most {steps:.2g} apart")
    is_quantized = "int8" in path.name or "dynamic_range" in path.name
    return distance(ours, theirs) < (5e-2 if is_quantized else 1e-4)


def check_conversions(folder, scratch):
    loaded = tf.saved_model.load(str(folder))
    serve = loaded.signatures["serving_default"]
    spec = tf.TensorSpec([1, *serve.inputs[0].shape[1:]], serve.inputs[0].dtype)
    fixed = tf.function(lambda x: serve(x=x)["y"]).get_concrete_function(spec)
    frozen = convert_variables_to_constants_v2(fixed, lower_control_flow=False)
    inputs = [[sample(spec.shape, spec.dtype.as_numpy_dtype)] for _ in range(RUNS)]
    exact = [serve(x=tf.constant(x))["y"].numpy() for (x,) in inputs]
    for kind in ("float", "dynamic-range", "int8"):
        converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
        converter.optimizations = [] if kind == "float" else [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = (lambda: inputs) if kind == "int8" else None
        try:
            scratch.write_bytes(converter.convert())
        except Exception:
            print(f"{folder.name}, {kind}: TensorFlow cannot convert it")
            continue
        _, ours, theirs = run_both(scratch, inputs)
        apart, own = distance(ours, theirs), distance(theirs, exact)
        print(f"{folder.name}, {kind}: {apart:.1e} from LiteRT, which is {own:.1e} from float")
        if kind == "int8":
            reference = run_both(scratch, inputs[:2], OpResolverType.BUILTIN_REF)[2]
            us, them = (distance(ys[:2], reference) for ys in (ours, theirs))
            print(f"  from its reference kernels: we {us:.4f}, XNNPACK {them:.4f}")
        yield apart < (1e-4 if kind == "float" else own)


results = []
with tempfile.TemporaryDirectory() as temporary:
    for given in map(Path, sys.argv[1:]):
        results += (
            check_conversions(given, Path(temporary, "m.tflite"))
            if given.is_dir()
            else [check_file(given)]
        )
print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
sys.exit(not all(results))
