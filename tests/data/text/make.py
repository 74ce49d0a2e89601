#!/usr/bin/env python3
"""Writes the tiny tokenizer models in this folder, for tests/ops/text and the fuzzer. It needs
TensorFlow Text, and transformers for SentencePiece's schema."""

import os
import struct
from pathlib import Path

import flatbuffers
import numpy as np
import tensorflow as tf
import tensorflow_text as text
from tensorflow_text.core.pybinds import pywrap_fast_wordpiece_tokenizer_model_builder as wordpiece
from tensorflow_text.core.pybinds import pywrap_model_converter as converter
from transformers.utils import sentencepiece_model_pb2_new as proto

WORDS = ["[UNK]", "un", "##afford", "##able", "##a", "a", "afford", ",", "#", "é", "東"]
PIECES = {"▁": -3, "a": -4, "b": -4.5, "f": -5, "i": -5, "ab": -2, "▁a": -2.5, "▁ab": -6, "fi": -1}


def double_array(values):
    """Each node has a block of 256 units to itself."""
    units = [0] * 256

    def add(node, prefix):
        base = len(units)
        units.extend([1 << 31] * 256)
        units[node] |= (node ^ base) << 10
        if prefix in values:
            units[node] |= 1 << 8
            units[base] |= values[prefix]
        for byte in {key[len(prefix)] for key in values if key[:-1].startswith(prefix)}:
            units[base ^ byte] = byte
            add(base ^ byte, prefix + bytes([byte]))

    add(0, b"")
    return np.array(units, np.uint32)


def normalizer():
    def entry(start, size):
        return 1 << 30 | start << 6 | size

    trie = double_array({b"A": entry(1, 1), "ﬁ".encode(): entry(2, 2), b"\xcc\x81": entry(0, 0)})
    builder = flatbuffers.Builder()
    vectors = {1: builder.CreateNumpyVector(trie), 3: builder.CreateByteVector(b" afi")}
    builder.StartObject(4)
    for field, vector in vectors.items():
        builder.PrependUOffsetTRelativeSlot(field, vector, 0)
    builder.PrependInt32Slot(2, entry(0, 1), 0)
    builder.Finish(builder.EndObject())
    return bytes(builder.Output())


def sentencepiece(algorithm, with_bytes):
    model = proto.ModelProto()
    model.trainer_spec.model_type = algorithm
    model.trainer_spec.byte_fallback = with_bytes
    for piece, kind in (("<unk>", 2), ("<s>", 3), ("</s>", 3), ("<sep>", 4)):
        model.pieces.add(piece=piece, type=kind)
    for piece, score in PIECES.items():
        model.pieces.add(piece=piece, score=score)
    for byte in range(256 if with_bytes else 0):
        model.pieces.add(piece=f"<0x{byte:02X}>", type=6)
    trie = double_array({b"A": 0, "ﬁ".encode(): 2, b"\t": 5}).tobytes()
    model.normalizer_spec.precompiled_charsmap = struct.pack("<I", len(trie)) + trie + b"a\0fi\0 \0"
    return model.SerializeToString()


def save_case_folding():
    """A model that needs the module `unicode`, for the packages' tests."""
    spec = tf.TensorSpec([None], tf.string, name="text")
    fold = tf.function(lambda x: {"folded": text.case_fold_utf8(x)}).get_concrete_function(spec)
    tf.saved_model.save(tf.Module(), "fold", fold)
    Path("fold/fingerprint.pb").unlink()


os.chdir(Path(__file__).parent)
unigram = sentencepiece(1, False)
for name, data in {
    "unigram": unigram,
    "bpe": sentencepiece(2, True),
    "fast_encoder": converter.convert_sentencepiece_model(unigram),
    "fast_decoder": converter.convert_sentencepiece_model_for_decoder(unigram),
    "wordpiece_text": wordpiece.build_fast_wordpiece_model(WORDS, 20, "##", "[UNK]", False, False),
    "wordpiece_words": wordpiece.build_fast_wordpiece_model(WORDS, 20, "##", "[UNK]", True, True),
    "normalizer": normalizer(),
}.items():
    Path(f"{name}.model").write_bytes(data)
save_case_folding()
