"""Scores of single sentences, from 0 to 1, for reinforcement learning."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from sacrebleu.metrics import BLEU, CHRF

from tfnmt.evaluation.metrics import tokenizer_for

RewardName = Literal["bleu", "gleu", "chrf"]
# From several translations of a sentence and its reference, to the reward of each.
Reward = Callable[[Sequence[str], str], list[float]]

_LONGEST_NGRAM = 4


def reward_function(name: RewardName, references: Sequence[str]) -> Reward:
    """`references` are a sample of the language, whose script chooses the tokenizer."""
    bleu = BLEU(tokenize=tokenizer_for([references]), effective_order=True, force=True)
    metric = CHRF() if name == "chrf" else bleu

    def score(hypothesis: str, reference: str) -> float:
        if name == "gleu":
            return gleu(bleu.tokenizer(hypothesis).split(), bleu.tokenizer(reference).split())
        return metric.sentence_score(hypothesis, [reference]).score / 100

    def rewards(hypotheses: Sequence[str], reference: str) -> list[float]:
        # A confident model samples the same translation many times.
        return list(map(functools.cache(lambda text: score(text, reference)), hypotheses))

    return rewards


def gleu(hypothesis: Sequence[str], reference: Sequence[str]) -> float:
    """The smaller of precision and recall, over 1- to 4-grams pooled (Wu et al. 2016)."""
    found, wanted = (
        Counter(
            tuple(words[start : start + size])
            for size in range(1, _LONGEST_NGRAM + 1)
            for start in range(len(words) - size + 1)
        )
        for words in (hypothesis, reference)
    )
    return (found & wanted).total() / max(found.total(), wanted.total(), 1)
