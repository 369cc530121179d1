"""From a pair of texts to what a model is trained on."""

from tfnmt.data.records import Record
from tfnmt.text.markers import SYNTHETIC, SYNTHETIC_LABEL
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.rules.placeholders import slotted_pair
from tfnmt.text.vocabulary import Vocabulary


def model_texts(source: str, target: str, masked: bool) -> Pair:
    """The normalised texts that a pair's ids spell."""
    source = source.removeprefix(SYNTHETIC_LABEL)
    if masked:
        source, target = slotted_pair(source, target)
    return normalize(source), normalize(target)


def encode_pair(
    pair: Pair, vocabulary: Vocabulary, masked: bool, corpus: str, language: str | None
) -> Record:
    """`language` is the target's."""
    source, target = model_texts(*pair, masked)
    source_ids, target_ids = vocabulary.source.encode(source), vocabulary.target.encode(target)
    tags = vocabulary.language_ids(language if vocabulary.is_multilingual else None)
    if pair[0].startswith(SYNTHETIC_LABEL):
        tags += vocabulary.source.encode(SYNTHETIC)[-1:]
    record = Record(*pair, source_ids, target_ids, corpus, tags)
    marks = vocabulary.term_marks(source, source_ids)
    return record.with_source(source_ids, marks) if marks else record
