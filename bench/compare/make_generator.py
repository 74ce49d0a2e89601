"""Saves distilgpt2 with its XLA-compiled greedy search: python -m compare.make_generator FOLDER

The signature takes `x`, int32 [1, 16], and gives `y`: those tokens and 48 more.
"""

import os
import sys

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow as tf
from transformers import TFGPT2LMHeadModel

PROMPT_TOKENS = 16
NEW_TOKENS = 48


def main() -> None:
    model = TFGPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")

    def generate(x: tf.Tensor) -> tf.Tensor:
        return model.generate(
            x,
            attention_mask=tf.ones_like(x),
            max_new_tokens=NEW_TOKENS,
            do_sample=False,
            pad_token_id=model.config.eos_token_id,
        )

    compiled = tf.function(generate, jit_compile=True)
    serve = tf.function(
        lambda x: {"y": tf.cast(compiled(x), tf.float32)},  # The driver keeps only floats.
        input_signature=[tf.TensorSpec((1, PROMPT_TOKENS), tf.int32, name="x")],
    )
    module = tf.Module()
    module.weights = list(model.weights)
    tf.saved_model.save(module, sys.argv[1], {"serving_default": serve})


if __name__ == "__main__":
    main()
