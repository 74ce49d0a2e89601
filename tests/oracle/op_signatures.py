#!/usr/bin/env python3
"""Checks that each op has TensorFlow's inputs, outputs and attributes.

Run it with a Python that has TensorFlow:  python tests/oracle/op_signatures.py [LIBRARY]
"""

import ctypes
import os
import sys

import tensorflow_text  # noqa: F401
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.framework import op_def_registry, tensor_util


class Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


def our_ops(path):
    # Deep binding keeps the library's calls of its own ABI away from TensorFlow's.
    library = ctypes.CDLL(os.path.abspath(path), os.RTLD_DEEPBIND)
    library.TF_GetAllOpList.restype = ctypes.POINTER(Buffer)
    buffer = library.TF_GetAllOpList().contents
    return op_def_pb2.OpList.FromString(ctypes.string_at(buffer.data, buffer.length)).op


def describe(op):
    """All that a graph may depend on, but the types that an attribute allows."""
    facts = {"stateful": op.is_stateful}
    for kind, arguments in (("input", op.input_arg), ("output", op.output_arg)):
        for index, a in enumerate(arguments):
            types = (a.type, a.type_attr, a.number_attr, a.type_list_attr, a.is_ref)
            facts[f"{kind} {index}"] = (a.name, *types)
    for attr in op.attr:
        default = str(attr.default_value) if attr.HasField("default_value") else None
        if default and attr.type == "tensor":  # It has more than one encoding.
            default = str(tensor_util.MakeNdarray(attr.default_value.tensor))
        choices = sorted(attr.allowed_values.list.s)
        facts[f"attribute {attr.name}"] = (attr.type, default, attr.minimum, choices)
    return facts


def differences(op):
    theirs = op_def_registry.get(op.name)
    if theirs is None:
        return ["TensorFlow has no such op"]
    got, wanted = describe(op), describe(theirs)
    keys = sorted(key for key in got | wanted if got.get(key) != wanted.get(key))
    return [f"{key} is {got.get(key)}, not {wanted.get(key)}" for key in keys]


def main():
    ops = our_ops(sys.argv[1] if len(sys.argv) > 1 else "build/lib/libtensorflow.so")
    found = {op.name: differences(op) for op in ops}
    failed = [name for name in found if found[name]]
    for name in failed:
        print(f"{name}: {'; '.join(found[name])}")
    print(f"{len(found) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed or not found else 0


if __name__ == "__main__":
    sys.exit(main())
