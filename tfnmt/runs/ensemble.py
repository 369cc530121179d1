"""Several runs, as translating and exporting see one."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfnmt.data.dev_set import DevPair
from tfnmt.errors import UserError
from tfnmt.runs.run import Run

if TYPE_CHECKING:
    from tfnmt.models.interface import TranslationModel


class EnsembleRun:
    """The first run gives the search settings, the profile and the dev set."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs, first = list(runs), runs[0]
        sides = {
            (r.vocabulary.source, r.vocabulary.target, r.vocabulary.languages): r for r in runs
        }
        terms = {run.vocabulary.terms for run in runs} - {()}
        translations = {run.vocabulary.translations for run in runs} - {()}
        if max(len(sides), len(terms), len(translations)) > 1:
            raise UserError(
                f"{' and '.join(str(run.folder) for run in runs)} have different vocabularies or "
                "dictionaries; train an ensemble's runs on the same --data"
            )
        self.vocabulary = max(
            (run.vocabulary for run in runs), key=lambda v: len(v.terms) + len(v.translations)
        )
        self.max_source_length = min(run.max_source_length for run in runs)
        self.profile = first.profile
        annotates = all(run.search.annotate_terms for run in runs)
        self.search = dataclasses.replace(first.search, annotate_terms=annotates)

    def dev_pairs(self) -> list[DevPair]:
        return self.runs[0].dev_pairs()

    def load_model(self) -> "TranslationModel":
        members = [run.load_model() for run in self.runs]
        for run, member in zip(self.runs, members, strict=True):
            if member.two_way:
                raise UserError(f"{run.folder} is bidirectional, and so cannot join an ensemble")
        from tfnmt.models.ensemble import Ensemble

        return Ensemble(members)
