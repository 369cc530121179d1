"""What both kinds of export say of themselves, in their tfnmt.json. No TensorFlow."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

from tfnmt.formats import check_version
from tfnmt.search.options import SearchOptions
from tfnmt.text.rules.profile import CorpusProfile

FORMAT_VERSION = 1
METADATA_FILE = "tfnmt.json"


@dataclass(frozen=True)
class ExportMetadata:
    architecture: str
    weight_count: int
    weights: str  # "int8" or "float32"
    shortlist: bool
    takes_glossary: bool
    source_pieces: int
    target_pieces: int
    dictionary_terms: int
    languages: tuple[str, ...]
    max_source_length: int
    search: SearchOptions
    profile: CorpusProfile | None  # The first release's exports have none.
    takes_matches: bool = False  # stored only if true

    def to_json(self, **more: Any) -> bytes:
        fields = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self), **more}
        if not self.takes_matches:
            del fields["takes_matches"]
        return json.dumps(fields, indent=2).encode() + b"\n"

    @classmethod
    def of_json(cls, stored: dict[str, Any], what: str) -> "ExportMetadata":
        """Raises KeyError or TypeError if a field is missing or malformed."""
        check_version(stored["format_version"], FORMAT_VERSION, what)
        stored = {"profile": None, "takes_matches": False} | stored
        fields = {field.name: stored[field.name] for field in dataclasses.fields(cls)}
        fields.update(
            search=SearchOptions(**fields["search"]),
            languages=tuple(fields["languages"]),
            profile=fields["profile"] and CorpusProfile.of_json(fields["profile"]),
        )
        return cls(**fields)
