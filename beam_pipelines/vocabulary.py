"""Counts the words of the training pairs, and learns or grows a vocabulary from the counts."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import apache_beam as beam

from beam_pipelines.regroup import Regroup, stable_hash
from beam_pipelines.widespread import widespread
from beam_pipelines.workspace import Workspace
from tfnmt.data.encoding import model_texts
from tfnmt.data.options import PrepareOptions
from tfnmt.errors import UserError
from tfnmt.text.markers import MAX_LANGUAGES, PIECES, language_marker
from tfnmt.text.tokenizers.grow_vocabulary import grown
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.tokenizers.private_pieces import piece_finder, revealing_pieces, without_pieces
from tfnmt.text.tokenizers.tokenizer import Tokenizer
from tfnmt.text.tokenizers.words import learn_words
from tfnmt.text.vocabulary import Vocabulary

# SentencePiece holds its words in memory, so it gets the commonest, up to this many characters.
WORD_LIST_CHARACTERS = 4_000_000


def make_vocabulary(
    buckets: list[str],
    options: PrepareOptions,
    given: Vocabulary | None,
    languages: Sequence[str],
    workspace: Workspace,
) -> Vocabulary:
    """`given` keeps its ids, and gains `options.new_pieces` and what new `languages` need."""
    languages = tuple(dict.fromkeys([*(given.languages if given else ()), *languages]))
    if len(languages) > MAX_LANGUAGES:
        raise UserError(f"a model can translate into at most {MAX_LANGUAGES} languages")
    prefixes = given.prefixes if given else ()
    numbers = range(len(prefixes), len(languages) if len(languages) > 1 else 0)
    markers = list(map(language_marker, numbers))
    shared = given.shared if given else options.shares_vocabulary
    counts: list[dict[str, int]] = [{}, {}]
    if given is None or options.new_pieces:
        counts = _count_words(buckets, shared, options.mask_placeholders, workspace)

    def less_rare_pieces(tokenizer: Tokenizer, first_id: int) -> Tokenizer:
        if not (pieces := revealing_pieces(tokenizer, first_id)):
            return tokenizer
        finder = functools.partial(piece_finder, tokenizer, pieces)
        common = widespread(finder, buckets, options.mask_placeholders, workspace)
        return without_pieces(tokenizer, pieces - common)

    sides = []
    for side in range(1 if shared else 2):
        if given is None:
            learnt = _learn(counts[side], options, side, [*PIECES, *markers])
            sides.append(less_rare_pieces(learnt, 0))
            continue
        old = (given.source, given.target)[side]
        is_complete = not options.new_pieces and all(marker in old.ids for marker in markers)
        new = old if is_complete else grown(old, counts[side], options.new_pieces, markers)
        sides.append(less_rare_pieces(new, old.size))
    terms, translations = (given.terms, given.translations) if given else ((), ())
    return Vocabulary(sides[0], sides[-1], terms, languages, prefixes, translations)


def _learn(
    counts: dict[str, int], options: PrepareOptions, side: int, markers: list[str]
) -> Tokenizer:
    kind = options.kinds[side]
    if kind in ("words", "mixed"):
        return learn_words(counts, options.vocabulary_size, kind == "mixed", markers)
    return learn_wordpieces(counts, options.vocabulary_size, kind, markers)


def _count_words(
    buckets: list[str], shared: bool, masked: bool, workspace: Workspace
) -> list[dict[str, int]]:
    with workspace.pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create(list(enumerate(buckets)))
            | beam.Map(_count, len(buckets), shared, masked, workspace)
            | Regroup(workspace, "words", len(buckets))
            | beam.Map(_store_commonest, len(buckets), workspace)
        )
    counts: list[dict[str, int]] = [{}, {}]
    for side, words in enumerate(counts):
        for partition in range(len(buckets)):
            words |= workspace.load(f"words-{side}-{partition}")
    return counts


def _count(
    bucket: tuple[int, str], partitions: int, shared: bool, masked: bool, workspace: Workspace
) -> tuple[int, Any]:
    number, name = bucket
    counts = [Counter[str](), Counter[str]()]
    for pair in workspace.load(name):
        source, target = model_texts(pair[0], pair[1], masked)
        counts[0].update(source.split(" "))
        counts[0 if shared else 1].update(target.split(" "))
    buckets: list[list[tuple[int, str, int]]] = [[] for _ in range(partitions)]
    for side, words in enumerate(counts):
        for word, count in words.items():
            buckets[stable_hash(word) % partitions].append((side, word, count))
    return number, buckets


def _store_commonest(group: tuple[int, Any], partitions: int, workspace: Workspace) -> None:
    partition, entries = group
    totals = [Counter[str](), Counter[str]()]
    for side, word, count in entries:
        totals[side][word] += count
    for side, words in enumerate(totals):
        kept, room = {}, WORD_LIST_CHARACTERS // partitions
        # Ties go by hash: of Chinese lines, which each occur once, that keeps a random sample.
        for word, count in sorted(words.items(), key=lambda e: (-e[1], stable_hash(e[0]), e[0])):
            if room <= 0:
                break
            kept[word] = count
            room -= len(word)
        workspace.store(f"words-{side}-{partition}", kept)
