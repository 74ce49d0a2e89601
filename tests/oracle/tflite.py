"""Compares with LiteRT: tflite.py FILE.tflite... SAVED_MODEL...

It needs LiteRT, TensorFlow and build/python. A SavedModel, of one input `x`, is first converted to
float, dynamic-range and int8. A file is run as one stream, and then at twice its sizes if LiteRT
can. A distance is a root mean square, as a share of the values' own.
"""

import contextlib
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
    return np.sqrt(np.mean((got - want) ** 2) / (np.mean(want**2) or 1))


def run_both(path, inputs=None, kernels=OpResolverType.AUTO, doubled=()):
    """The inputs, our outputs and LiteRT's. The inputs are twice as large along `doubled`."""
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    for each in interpreter.get_input_details() if doubled else []:
        shape = [size * (2 if axis in doubled else 1) for axis, size in enumerate(each["shape"])]
        interpreter.resize_tensor_input(each["index"], shape)
    interpreter.allocate_tensors()
    takes, gives = interpreter.get_input_details(), interpreter.get_output_details()
    if interpreter.get_signature_list():
        runner = interpreter.get_signature_runner(next(iter(interpreter.get_signature_list())))
        takes, gives = runner.get_input_details(), runner.get_output_details()
        del runner
    else:
        takes, gives = ({each["name"] or "_0": each for each in side} for side in (takes, gives))
    inputs = inputs or [
        [sample(each["shape"], each["dtype"]) for each in takes.values()] for _ in range(RUNS)
    ]
    signature = next(iter(anabranch.load(path, keep_state=True).signatures.values()))
    ours, theirs = [], []
    for values in inputs:
        for each, value in zip(takes.values(), values, strict=True):
            interpreter.set_tensor(each["index"], value)
        interpreter.invoke()
        theirs += [interpreter.get_tensor(each["index"]) for each in gives.values()]
        outputs = signature(dict(zip(takes, values, strict=True)))
        ours += [outputs[name] for name in gives]
    return inputs, ours, theirs


def check_file(path):
    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    try:
        trials = {"": run_both(path)}
    except RuntimeError as error:
        print(f"{path.name}: LiteRT cannot run it: {str(error).splitlines()[0]}")
        return
    for name, axes in ((", twice the batch", [0]), (", twice the image", [1, 2])):
        with contextlib.suppress(RuntimeError):  # Only LiteRT raises it.
            trials[name] = run_both(path, kernels=plain, doubled=axes)
    tensors = Interpreter(str(path)).get_tensor_details()
    is_quantized = any(each["quantization_parameters"]["scales"].any() for each in tensors)
    for name, (inputs, ours, theirs) in trials.items():
        has_shapes = [y.shape for y in ours] == [y.shape for y in theirs]
        count = len(ours) // len(inputs)
        apart = max(distance(ours[i::count], theirs[i::count]) for i in range(count))
        print(f"{path.name}{name}: distance {apart:.1e}")
        yield has_shapes and apart < (5e-2 if is_quantized else 1e-4)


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
            else check_file(given)
        )
print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
sys.exit(not all(results))
