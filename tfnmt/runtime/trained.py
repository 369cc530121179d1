"""What translating and exporting need of a run, or of an ensemble of runs."""

from typing import TYPE_CHECKING, Protocol

from tfnmt.search.options import SearchOptions
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from tfnmt.models.interface import TranslationModel


class Trained(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...
    @property
    def search(self) -> SearchOptions: ...
    @property
    def max_source_length(self) -> int: ...
    @property
    def profile(self) -> CorpusProfile: ...
    def load_model(self) -> "TranslationModel": ...
