"""Gives prepared data its dictionary of terms: the user's, or one found in the corpus."""

import dataclasses
import logging
from collections.abc import Mapping

from beam_pipelines.term_ranking import rank_terms
from beam_pipelines.term_translations import propose_translations
from beam_pipelines.workspace import Workspace
from tfnmt.data.options import PrepareOptions
from tfnmt.text.term_flags import MAX_ENTRIES, MAX_PIECES
from tfnmt.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


def with_dictionary(
    vocabulary: Vocabulary,
    given: Mapping[str, str],
    blocks: list[str],
    options: PrepareOptions,
    workspace: Workspace,
) -> Vocabulary:
    """`given` has a translation, or "", for each key. Without it, the vocabulary's own stays."""
    own = dict(zip(vocabulary.terms, vocabulary.translations, strict=False))
    terms, translations = (sorted(given), given) if given else (list(vocabulary.terms), own)
    if is_found := not terms and options.dictionary_size:
        terms = sorted(t.key for t in rank_terms(blocks, [], options.dictionary_size, workspace))
    vocabulary = dataclasses.replace(vocabulary, terms=tuple(terms), translations=())
    # A vocabulary that is kept also keeps its form, since its model's weights depend on that.
    if not (terms and (options.term_translations if given or is_found else own)):
        return vocabulary
    if obstacle := _obstacle(vocabulary, options):
        logger.warning("The dictionary is kept without translations, since %s.", obstacle)
        return vocabulary
    if is_found:
        translations = propose_translations(terms, blocks, workspace)
    texts = tuple(translations.get(term, "") for term in terms)
    counts = f"{len(terms):,}", f"{sum(map(bool, texts)):,}"
    logger.info("The dictionary has %s terms, %s with a translation.", *counts)
    return dataclasses.replace(vocabulary, translations=texts if any(texts) else ())


def _obstacle(vocabulary: Vocabulary, options: PrepareOptions) -> str | None:
    if options.monolingual or vocabulary.is_multilingual:
        return "they need one target language"
    if len(vocabulary.terms) > MAX_ENTRIES:
        return f"it has more than {MAX_ENTRIES:,} terms"
    if vocabulary.source.size > MAX_PIECES:
        return f"the source's vocabulary has more than {MAX_PIECES:,} pieces"
    return None
