"""From a domain's text to a table of its terms, with a translation for each if it is parallel."""

import contextlib
import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from beam_pipelines.blocks import write_blocks
from beam_pipelines.file_systems import BeamFiles
from beam_pipelines.term_ranking import rank_terms
from beam_pipelines.term_translations import propose_translations
from beam_pipelines.workspace import Workspace, open_workspace
from tfnmt.atomic import temporary_folder, writing_file
from tfnmt.data.options import LEAST_PAIRS
from tfnmt.errors import UserError
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.tables.spreadsheet import write_tsv
from tfnmt.storage.files import Storage
from tfnmt.storage.urls import url_of
from tfnmt.text.encodings import Encoding
from tfnmt.text.normalize import normalize

HEADER = ("term", "translation", "score", "occurrences", "sentences")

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
        keys = [term.key for term in terms]
        found = propose_translations(keys, blocks, workspace, rare) if is_parallel else {}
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
