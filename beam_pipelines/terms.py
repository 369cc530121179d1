"""From a domain's text to a table of its terms, with a translation for each if it is parallel."""

import bisect
import contextlib
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from beam_pipelines.aligner import Aligner
from beam_pipelines.blocks import write_blocks
from beam_pipelines.file_systems import BeamFiles
from beam_pipelines.term_ranking import rank_terms
from beam_pipelines.workspace import Workspace, open_workspace
from tfnmt.atomic import temporary_folder, writing_file
from tfnmt.data.alignment.folder import parse_links
from tfnmt.data.options import LEAST_PAIRS
from tfnmt.errors import UserError
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.tables.spreadsheet import write_tsv
from tfnmt.storage.files import Storage
from tfnmt.storage.urls import url_of
from tfnmt.text.encodings import Encoding
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.patterns import compiled
from tfnmt.text.rules.placeholder_syntax import MARK
from tfnmt.text.rules.placeholders import marked_corpus_text
from tfnmt.text.rules.term_matcher import TermMatcher
from tfnmt.text.units import byte_ends, split_units, unit_key

HEADER = ("term", "translation", "score", "occurrences", "sentences")
_ITERATIONS = 5
_MOST_TARGET_UNITS = 10

logger = logging.getLogger(__name__)


def find_terms(
    corpus: CorpusFiles,
    is_parallel: bool,
    general: CorpusFiles | None,
    out: str | os.PathLike[str],
    count: int,
    *,
    rare: bool = False,
    encoding: Encoding = None,
    beam_options: Sequence[str] = (),
) -> list[tuple[str, str, float, int, int]]:
    """The best `count` terms of the source side, also written to the new TSV file `out`."""
    files = BeamFiles(beam_options)
    with (
        _new_file(out, Storage(beam_options)) as temporary,
        open_workspace(out, beam_options) as workspace,
    ):
        blocks = _store(corpus, is_parallel, encoding, files, workspace.within("domain"))
        others = (
            _store(general, False, encoding, files, workspace.within("general")) if general else []
        )
        terms = rank_terms(blocks, others, count, workspace, rare)
        if not terms:
            advice = f" that {LEAST_PAIRS} sentences hold; --keep-rare lists the others"
            raise UserError(f"found no words in {corpus.name}{'' if rare else advice}")
        found = _translations([t.key for t in terms], blocks, workspace) if is_parallel else {}
        rows = [(t.text, found.get(t.key, ""), t.score, t.occurrences, t.sentences) for t in terms]
        write_tsv(temporary, HEADER, rows)
    logger.info("Found %s terms, %s with a translation.", f"{len(terms):,}", f"{len(found):,}")
    return rows


@contextlib.contextmanager
def _new_file(out: str | os.PathLike[str], storage: Storage) -> Iterator[Path]:
    url = url_of(out)
    if storage.exists(url) if url else Path(out).exists():  # It may hold hours of screening.
        raise UserError(f"{url or out} exists; delete it, or choose another --out")
    if not url:
        with writing_file(out) as temporary:
            yield temporary
        return
    storage.sizes(url)  # A missing bucket is found now, and not after the work.
    with temporary_folder() as scratch:
        yield scratch / "terms.tsv"
        storage.upload(scratch / "terms.tsv", url)


def _store(
    corpus: CorpusFiles,
    is_parallel: bool,
    encoding: Encoding,
    files: BeamFiles,
    workspace: Workspace,
) -> list[str]:
    if is_parallel:
        pairs = corpus.pairs(encoding, files, Counter())
    else:
        pairs = ((line, "") for line in corpus.lines(encoding, files))
    names = write_blocks((pair for pair in pairs if normalize(pair[0])), workspace).names
    if not names:
        raise UserError(f"{corpus.name} holds no text")
    return [workspace.prefix + name for name in names]


def _translations(keys: list[str], blocks: list[str], workspace: Workspace) -> dict[str, str]:
    """For each term, the stretch of the target that it is most often linked to."""

    def pairs() -> Iterator[Pair]:
        for source, target in (pair for block in blocks for pair in workspace.load(block)):
            yield marked_corpus_text(normalize(source)), marked_corpus_text(normalize(target))

    tokens = ((_keys_of(source), _keys_of(target)) for source, target in pairs())
    aligner = Aligner(tokens, False, _ITERATIONS, workspace.within("align"))
    matcher, votes = TermMatcher(keys), defaultdict[str, Counter[str]](Counter)
    for (source, target), (line, _) in zip(
        pairs(), aligner.decode("grow-diag-final-and"), strict=True
    ):
        ends, units, links = (
            byte_ends(split_units(source)),
            split_units(target),
            parse_links(line.encode()),
        )
        for key, start, end in matcher.find(source):
            first, last = bisect.bisect_right(ends, start), bisect.bisect_left(ends, end)
            linked = [j for i, j in links if first <= i <= last and _is_word(units[j])]
            if linked and max(linked) - min(linked) < _MOST_TARGET_UNITS:
                text = "".join(units[min(linked) : max(linked) + 1]).strip()
                if not compiled(MARK).search(text):
                    votes[key][text] += 1
    return {key: _likeliest(texts) for key, texts in votes.items()}


def _likeliest(votes: Counter[str]) -> str:
    """Capitals that only open a sentence must neither split the vote nor win it."""
    pooled = Counter[str]()
    for text, count in votes.items():
        pooled[text.lower()] += count
    return max(votes, key=lambda text: (pooled[text.lower()], text.islower(), votes[text], text))


def _keys_of(text: str) -> list[str]:
    return list(map(unit_key, split_units(text)))


def _is_word(unit: str) -> bool:
    return any(map(str.isalnum, unit))
