"""The installed Python package gives TensorFlow's results for ./digits."""

import anabranch
import numpy as np

probabilities = anabranch.load("digits/model")(np.load("digits/pixels.npy"))
np.testing.assert_allclose(probabilities, np.load("digits/probabilities.npy"), atol=1e-5)
