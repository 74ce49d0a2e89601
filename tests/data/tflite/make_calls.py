#!/usr/bin/env python3
"""Writes calls.tflite, whose signatures each need another part of TFLite's C interface."""

import tempfile
from pathlib import Path

import tensorflow as tf


class Calls(tf.Module):
    def __init__(self):
        self.previous = tf.Variable([0.0, 0.0])

    @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([3])])
    def arithmetic(self, rows, by):
        return {"scaled": rows * by, "least": tf.reduce_min(rows, 1)}

    @tf.function(input_signature=[tf.TensorSpec([], tf.int64)])
    def count(self, limit):
        zero = tf.constant(0, tf.int64)
        return {"end": tf.while_loop(lambda i: i < limit, lambda i: [i + 1], [zero])[0]}

    @tf.function(input_signature=[tf.TensorSpec([2])])
    def delay(self, now):
        before = self.previous * 2
        self.previous.assign(now)
        return {"doubled": before}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([3], tf.bool)])
    def pick(self, words, mask):
        return {"kept": tf.gather(words, tf.where(mask)[:, 0])}


module = Calls()
with tempfile.TemporaryDirectory() as folder:
    names = "arithmetic", "count", "delay", "pick"
    tf.saved_model.save(module, folder, {name: getattr(module, name) for name in names})
    converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=names)
    Path(__file__).with_name("calls.tflite").write_bytes(converter.convert())
