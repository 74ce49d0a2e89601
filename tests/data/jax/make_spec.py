"""Writes each function of spec.mlir as a module, with what StableHLO's own interpreter gives."""

import re
from pathlib import Path

import numpy as np
from jax.interpreters.mlir import ir, make_ir_context
from jaxlib.mlir.dialects import stablehlo

HERE = Path(__file__).parent
DTYPES = {"i1": "?", "i8": "i1", "i32": "i4", "i64": "i8", "f32": "f4", "complex<f64>": "c16"}


def example(tensor, random):
    dtype = np.dtype(DTYPES[str(tensor.element_type)])
    real, imaginary = random.randn(2, *tensor.shape)
    choices = {"b": real > 0, "i": real * 20, "f": real, "c": real + 1j * imaginary}
    return np.asarray(choices[dtype.kind], dtype)


def attribute(x, tensor):
    if x.dtype == bool:
        return ir.Attribute.parse(f"dense<{str(x.tolist()).lower()}> : {tensor}")
    return ir.DenseElementsAttr.get(x, type=tensor.element_type)


def array(dense):
    if str(dense.type.element_type) == "i1":
        return np.reshape(list(ir.DenseIntElementsAttr(dense)), dense.type.shape).astype(bool)
    return np.array(dense) if len(dense) else np.zeros(dense.type.shape, "i8")


def write(text, has_results):
    name = re.search(r"@(\w+)", text)[1]
    text = text.replace(f"@{name}", "@main", 1)
    path = HERE / "spec" / f"{name}.mlirbc"
    # The oldest version has another form of bytecode, and older forms of ops.
    for version in ("0.9.0", "1.0.0", stablehlo.get_current_version()):
        try:
            path.write_bytes(stablehlo.serialize_portable_artifact_str(text, version))
            break
        except ValueError:
            continue
    if has_results:
        module = stablehlo.deserialize_portable_artifact(ir.Context.current, path.read_bytes())
        random = np.random.RandomState(0)
        types = module.body.operations[0].type.inputs
        inputs = [example(tensor, random) for tensor in types]
        results = stablehlo.eval_module(module, list(map(attribute, inputs, types)))
        arrays = {f"args_{i}": x for i, x in enumerate(inputs)}
        arrays |= {f"output_{i}": array(y) for i, y in enumerate(results)}
        np.savez_compressed(path.with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    (HERE / "spec").mkdir(exist_ok=True)
    parts = (HERE / "spec.mlir").read_text().split("// These have no recorded results.")
    with make_ir_context(), ir.Location.unknown():
        for part in parts:
            for function in re.findall(r"^func.*?^}", part, re.DOTALL | re.MULTILINE):
                write(function, part is parts[0])
