import numpy as np
import pytest

from tests.support.formulas import VALUES, WIDTH, affine, close, sigmoid
from tests.support.small_models import (
    disturb,
)
from tfnmt.layers.transformer.term_blocks import Fusion


@pytest.mark.parametrize("kind", ["average", "highway", "gate", "linear"])
def test_the_fusions_follow_their_formulas(kind):
    fusion, (s, d) = Fusion(kind, WIDTH), VALUES[0].reshape(2, -1, WIDTH)
    disturb(fusion)
    both = np.concatenate([s, d], 1)
    gate = sigmoid(affine(fusion.gate, both)) if hasattr(fusion, "gate") else 0.5
    mixed = affine(fusion.mix, both) if hasattr(fusion, "mix") else None
    expected = {
        "linear": lambda: mixed,
        "highway": lambda: gate * np.maximum(mixed, 0) + (1 - gate) * s,
    }
    close(fusion(s, d), expected.get(kind, lambda: gate * s + (1 - gate) * d)())
