"""Learns wordpieces from word counts."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from tfnmt.text.markers import PIECES
from tfnmt.text.special_ids import END, PAD, START, UNKNOWN
from tfnmt.text.tokenizers.wordpieces import Wordpieces

RESERVED_PIECES = 4 + 256  # the special ids, and a piece for each byte
MAX_PIECE_CHARACTERS = 16
# SentencePiece skips long "sentences" silently, and a line of Chinese is a single word.
MAX_WORD_CHARACTERS = 200
# A small corpus gets a small vocabulary, so that its pieces occur often enough to be learnt.
_CHARACTERS_PER_PIECE = 50
_ALPHABET_SHARE = 0.75
# The trainer reads a special piece in its input as a boundary that no piece may cross.
_BOUNDARY = "<unk>"


def learn_wordpieces(
    word_counts: Mapping[str, int], size: int, kind: str = "bpe", markers: Sequence[str] = PIECES
) -> Wordpieces:
    """At most `size` pieces, and the same bytes for the same counts.

    `kind` is "bpe", "unigram", "characters" or "lattice". The last cuts a text into characters,
    but also holds BPE's pieces, for a model to find among them.
    """
    letters: Counter[str] = Counter()
    for word, count in word_counts.items():
        for letter in word:
            letters[letter] += count
    for marker in markers:
        del letters[marker]
    reserved = RESERVED_PIECES + len(markers)
    # Every character shown to the trainer takes a piece. Those that do not fit are hidden, and
    # later spelt in bytes; its own `character_coverage` cannot go below 98%.
    ranked = sorted(letters, key=lambda letter: (-letters[letter], letter))
    alphabet_size = min(len(ranked), int((size - reserved) * _ALPHABET_SHARE))
    hidden = {ord(letter): _BOUNDARY for letter in ranked[alphabet_size:]}
    hidden[0x2585] = _BOUNDARY  # the trainer's own sign for an unknown character
    hidden |= dict.fromkeys(map(ord, markers), _BOUNDARY)
    affordable = reserved + alphabet_size + 1 + letters.total() // _CHARACTERS_PER_PIECE

    rows = (
        f"{word[start : start + MAX_WORD_CHARACTERS].translate(hidden)}\t{count}"
        for word, count in sorted(word_counts.items())
        for start in range(0, len(word), MAX_WORD_CHARACTERS)
    )
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=rows,
        input_format="tsv",
        model_writer=model,
        model_type={"characters": "char", "lattice": "bpe"}.get(kind, kind),
        user_defined_symbols=list(markers),
        vocab_size=min(size, affordable),
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        split_digits=True,
        # The default, NFKC, would damage ², ½, no-break spaces and Chinese punctuation.
        normalization_rule_name="identity",
        max_sentencepiece_length=MAX_PIECE_CHARACTERS,
        pad_id=PAD,
        unk_id=UNKNOWN,
        bos_id=START,
        eos_id=END,
        num_threads=1,  # the order of a sum, and so the pieces, would depend on the machine
        minloglevel=2,
    )
    if kind != "lattice":
        return Wordpieces(model.getvalue())
    parsed = sentencepiece_model_pb2.ModelProto.FromString(model.getvalue())  # type: ignore[attr-defined]
    parsed.trainer_spec.model_type = parsed.trainer_spec.CHAR
    return Wordpieces(parsed.SerializeToString())
