#!/usr/bin/env python3
"""Writes dense layers of 4-bit weights, which TensorFlow's converter cannot, and records in
four_bit_*.npy an input and what LiteRT makes of it."""

import os
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as fb
from ai_edge_litert.interpreter import Interpreter

RANDOM = np.random.default_rng(0)
ROWS, INPUTS, OUTPUTS, BLOCK = 3, 128, 128, 32
TYPE = fb.TensorType


def made(kind, **fields):
    table = kind()
    vars(table).update(fields)
    return table


def dense(quantization, scales):
    nibbles = RANDOM.integers(256, size=OUTPUTS * INPUTS // 2, dtype=np.uint8)
    contents = [None, nibbles, scales.ravel().view(np.uint8)]
    tensors = [
        made(fb.TensorT, name="x", shape=[ROWS, INPUTS]),
        made(fb.TensorT, name="w", shape=[OUTPUTS, INPUTS], type=TYPE.INT4, buffer=1),
        made(fb.TensorT, name="y", shape=[ROWS, OUTPUTS]),
        made(fb.TensorT, name="scales", shape=scales.shape, type=TYPE.FLOAT16, buffer=2),
    ]
    tensors[1].quantization = made(fb.QuantizationParametersT, **quantization)
    layer = made(
        fb.OperatorT,
        inputs=[0, 1, -1],
        outputs=[2],
        builtinOptionsType=fb.BuiltinOptions.FullyConnectedOptions,
        builtinOptions=fb.FullyConnectedOptionsT(),
    )
    code = fb.BuiltinOperator.FULLY_CONNECTED
    model = made(
        fb.ModelT,
        version=3,
        operatorCodes=[made(fb.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code)],
        subgraphs=[made(fb.SubGraphT, tensors=tensors, operators=[layer], inputs=[0], outputs=[2])],
        buffers=[made(fb.BufferT, data=data) for data in contents],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    # XNNPACK keeps scales as bfloat16, which holds these exactly.
    scales = np.float16(RANDOM.integers(16, 64, (OUTPUTS, INPUTS // BLOCK)) / 2048)
    blocks = made(fb.BlockwiseQuantizationT, scales=3, zeroPoints=-1, blockSize=BLOCK)
    kinds = {
        "blocks": {"detailsType": fb.QuantizationDetails.BlockwiseQuantization, "details": blocks},
        "channels": {"scale": scales[:, 0].tolist(), "zeroPoint": [0] * OUTPUTS},
    }
    np.save("four_bit_x.npy", x := RANDOM.standard_normal((ROWS, INPUTS), np.float32))
    for name, quantization in kinds.items():
        Path(f"four_bit_{name}.tflite").write_bytes(model := dense(quantization, scales))
        interpreter = Interpreter(model_content=model)
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, x)
        interpreter.invoke()
        np.save(f"four_bit_{name}.npy", interpreter.get_tensor(2))
