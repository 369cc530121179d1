"""Reads corpora as the commands do, without Beam."""

from collections import Counter

from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.corpus_files import CorpusFiles


def corpus(*paths, languages=None, columns=None):
    return CorpusFiles(tuple(map(str, paths)), languages, columns=columns)


def pairs_and_counts(files, encoding=None):
    dropped = Counter()
    return list(files.pairs(encoding, LocalFiles(), dropped)), dict(dropped)


def saved_text(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def tmx(*units, source=None):
    """Each unit is its texts by language."""
    body = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit.items())
        + "</tu>\n"
        for unit in units
    )
    header = f'<header srclang="{source or next(iter(units[0]))}"/>'
    return f'<?xml version="1.0"?>\n<tmx version="1.4">{header}<body>\n{body}</body></tmx>\n'
