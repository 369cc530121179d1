"""sacreBLEU's BLEU and chrF, on references as people really have them.

`references` is always a list of reference translations of the whole text, each with one line
for every hypothesis.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from tfnmt.errors import UserError
from tfnmt.text.normalize import normalize

_HAN = re.compile("[\u3400-\u9fff]")
_OTHER_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff]")

References = Sequence[Sequence[str]]


class Scores(NamedTuple):
    """Corpus scores from 0 to 100, each with the signature that says how to reproduce it."""

    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str


def corpus_scores(
    hypotheses: Sequence[str],
    references: References,
    *,
    tokenizer: str | None = None,
    lowercase: bool = False,
) -> Scores:
    """BLEU and chrF. `tokenizer` is one of sacreBLEU's; by default it suits the references."""
    lines, usable = comparable(hypotheses, references)
    # `force` silences a warning about tokenised text, which some corpora simply are.
    bleu = BLEU(tokenize=tokenizer or tokenizer_for(references), lowercase=lowercase, force=True)
    chrf = CHRF(lowercase=lowercase)
    return Scores(
        bleu.corpus_score(lines, usable).score,
        chrf.corpus_score(lines, usable).score,
        str(bleu.get_signature()),
        str(chrf.get_signature()),
    )


def corpus_bleu(hypotheses: Sequence[str], references: References) -> float:
    """The BLEU of `corpus_scores`, without the cost of chrF."""
    lines, usable = comparable(hypotheses, references)
    return BLEU(tokenize=tokenizer_for(references), force=True).corpus_score(lines, usable).score


def resampled_bleu(hypotheses: Sequence[str], references: References, samples: int) -> np.ndarray:
    """BLEU on bootstrap resamples of the lines, [samples].

    The resamples depend on the number of lines alone, so two systems' results are paired.
    """
    lines, usable = comparable(hypotheses, references)
    bleu = BLEU(tokenize=tokenizer_for(references), force=True)
    per_line = [
        bleu.corpus_score([line], [[reference] for reference in line_references])
        for line, *line_references in zip(lines, *usable, strict=True)
    ]
    statistics = np.array([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in per_line])
    chances = np.full(len(lines), 1 / len(lines))
    draws = np.random.default_rng(0).multinomial(len(lines), chances, samples)  # [samples, lines]
    return np.array(
        [
            BLEU.compute_bleu(sums[:4], sums[4:8], sums[8], sums[9], smooth_method="exp").score
            for sums in (draws @ statistics).tolist()
        ]
    )


def comparable(hypotheses: Sequence[str], references: References) -> tuple[list[str], list[list]]:
    """The normalised lines and references, as sacreBLEU must be given them."""
    if not hypotheses or not references:
        raise UserError("there is nothing to score: no lines, or no reference")
    for reference in references:
        if isinstance(reference, str):
            raise TypeError("each reference must be a list of lines, not a string")
        if len(reference) != len(hypotheses):
            raise UserError(f"{len(hypotheses)} translations, but {len(reference)} reference lines")
    # sacreBLEU skips None, but would take "" for a reference of length 0, which can cancel the
    # brevity penalty. It needs one reference on every line.
    by_line: list[list[str | None]] = []
    for texts in zip(*references, strict=True):
        present = [text for text in map(normalize, texts) if text.strip()] or [""]
        by_line.append([*present, *[None] * (len(texts) - len(present))])
    return list(map(normalize, hypotheses)), [list(texts) for texts in zip(*by_line, strict=True)]


def tokenizer_for(references: References) -> str:
    """The standard tokenizer would take a whole clause for one word in a script without spaces."""
    text = normalize(" ".join(line for reference in references for line in reference))
    han, others = len(_HAN.findall(text)), len(_OTHER_UNSPACED.findall(text))
    if han + others <= 0.2 * len(text):
        return "13a"
    return "zh" if han > 10 * others else "char"
