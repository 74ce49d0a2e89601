"""The installed Python package gives TensorFlow's results for examples/digits."""

import anabranch
import numpy as np

probabilities = anabranch.load("examples/digits/model")(np.load("examples/digits/pixels.npy"))
np.testing.assert_allclose(probabilities, np.load("examples/digits/probabilities.npy"), atol=1e-5)
