import random

import pytest

from export.verify import verify
from tfnmt import UserError
from tfnmt.data.dev_set import DevPair


def corpus(size):
    rng = random.Random(0)
    words = [f"w{number}" for number in range(500)]
    return [DevPair(f"{n}", " ".join(rng.choices(words, k=10))) for n in range(size)]


class System:
    """Gives each reference, with words spoilt at the given rate."""

    def __init__(self, pairs, rate, seed=0):
        rng = random.Random(seed)
        self.lines = {
            source: " ".join("?" if rng.random() < rate else word for word in target.split())
            for source, target, _ in pairs
        }
        self.asked = 0

    def __call__(self, sources, to):
        self.asked += len(sources)
        return [self.lines[source] for source in sources]


def test_a_faithful_export_costs_one_small_sample():
    pairs = corpus(5000)
    export = System(pairs, 0.3)
    comparison = verify(export, System(pairs, 0.3), pairs, exact=True)
    assert (comparison.same_lines, comparison.loss, export.asked) == (200, 0, 200)


def test_a_loss_of_over_two_bleu_fails_with_both_scores():
    pairs = corpus(5000)
    export = System(pairs, 0.32)
    with pytest.raises(UserError, match=r"BLEU 3\d\.\d against the checkpoint's 4\d\.\d.*; hint"):
        verify(export, System(pairs, 0.3), pairs, exact=False, advice="hint")
    assert export.asked == 2000


def test_a_real_loss_of_under_two_bleu_passes():
    pairs = corpus(1000)
    assert 0.5 < verify(System(pairs, 0.31), System(pairs, 0.3), pairs, exact=False).loss < 2


def test_noise_on_a_small_dev_set_does_not_fail_an_equally_good_export():
    pairs = corpus(30)
    checkpoint = System(pairs, 0.3)
    losses = [
        verify(System(pairs, 0.3, seed), checkpoint, pairs, exact=False).loss
        for seed in range(1, 16)
    ]
    assert max(losses) > 2


def test_a_broken_export_fails_even_on_three_lines():
    pairs = corpus(3)
    with pytest.raises(UserError, match="loses more than 2 BLEU"):
        verify(System(pairs, 1), System(pairs, 0.1), pairs, exact=False)


def test_a_float_export_must_agree_even_if_there_is_no_bleu_to_lose():
    pairs = corpus(50)
    with pytest.raises(UserError, match="differs from its checkpoint"):
        verify(lambda lines, to: ["other"] * len(lines), System(pairs, 1), pairs, exact=True)
