"""How likely a model finds translations that it is given."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from tfnmt.quiet import quietly, start_tensorflow
from tfnmt.runtime.loading import open_runs
from tfnmt.text.encodings import Encoding
from tfnmt.text.parallel import pair_lines
from tfnmt.workflows.arguments import EncodingNames, Paths, encodings_in, paths_in
from tfnmt.workflows.given_text import Text, only_lines, pairs_in

_PAIRS_AT_ONCE = 2048


class PairScore(NamedTuple):
    log_probability: float
    mean: float  # for each piece, END included
    links: str  # in Pharaoh format, if they were asked for


@quietly()
def score(
    runs: Paths,
    source: Text,
    target: Text | None = None,
    *,
    to: str | None = None,
    alignments: bool = False,
    encoding: EncodingNames = None,
) -> list[PairScore]:
    """The log-probability of each given translation.

    Args:
        runs: a run, or several as an ensemble.
        source: a file or sentences. Without `target`, a corpus.
        target: their translations, line for line.
        to: the target's language, if the model knows several.
        alignments: whether to add the words' links, from the attention.
        encoding: of the files that are not UTF-8.
    """
    return list(stream_scores(runs, source, target, to, alignments, encodings_in(encoding)))


def stream_scores(
    runs: Paths,
    source: Text,
    target: Text | None,
    to: str | None,
    alignments: bool,
    encoding: Encoding,
) -> Iterator[PairScore]:
    """Like `score`, in bounded memory."""
    if target is None:
        pairs = pairs_in(source, encoding)
    else:
        sides = only_lines(source, encoding), only_lines(target, encoding)
        pairs = pair_lines(sides[0][1], sides[1][1], (sides[0][0], sides[1][0]))
    trained = open_runs(paths_in(runs), "scoring")
    start_tensorflow()
    from tfnmt.runtime.pair_scorer import PairScorer

    scorer = PairScorer(trained, to)
    while window := list(itertools.islice(pairs, _PAIRS_AT_ONCE)):
        links = [a.links() for a in scorer.word_attention(window)] if alignments else []
        for scored, own in itertools.zip_longest(scorer.score(window), links):
            total = scored.log_probability
            yield PairScore(total, total / (len(scored.target_ids) + 1), own or "")
