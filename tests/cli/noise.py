"""Images of noise. Pillow's own has no seed, so a test's images would depend on the tests that ran before it."""

import numpy as np
from PIL import Image


def noise_image(size, seed=0, spread=50):
    width, height = size
    greys = np.random.default_rng(seed).normal(128, spread, (height, width))
    return Image.fromarray(greys.clip(0, 255).astype(np.uint8))
