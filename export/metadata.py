"""Gathers what an export says of itself."""

import math

from tfnmt.models.ensemble import Ensemble
from tfnmt.models.interface import TranslationModel
from tfnmt.runtime.export_metadata import ExportMetadata
from tfnmt.runtime.trained import Trained
from tfnmt.search.translate import takes_glossary


def metadata_of(
    model: TranslationModel, run: Trained, *, int8: bool, shortlist: bool
) -> ExportMetadata:
    vocabulary = run.vocabulary
    members = model.members if isinstance(model, Ensemble) else [model]
    return ExportMetadata(
        architecture=" + ".join(type(member).__name__ for member in members),
        weight_count=sum(math.prod(weight.shape) for weight in model.weights),
        weights="int8" if int8 else "float32",
        shortlist=shortlist,
        takes_glossary=takes_glossary(model, vocabulary.target),
        source_pieces=vocabulary.source.size,
        target_pieces=vocabulary.target.size,
        dictionary_terms=len(vocabulary.terms),
        languages=vocabulary.languages,
        max_source_length=run.max_source_length,
        search=run.search,
        profile=run.profile,
        takes_matches=model.reads_matches,
    )
