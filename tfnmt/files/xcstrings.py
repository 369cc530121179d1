"""Reads the translations in an Xcode string catalogue."""

from collections.abc import Iterator

from tfnmt.files.entries import Entry, Opened
from tfnmt.files.gettext import whole_catalogue
from tfnmt.text.languages import plain_code


def read_xcstrings(file: Opened) -> Iterator[Entry]:
    """A translation that is not confirmed counts as missing."""
    from tfnmt.files.documents.resources.xcstrings import StringCatalogue, string_units

    catalogue = StringCatalogue(whole_catalogue(file), file.name, file.encoding)
    for key, source, localizations in catalogue.entries():
        own = plain_code(catalogue.source_language)
        units = {plain_code(code): dict(string_units(tree)) for code, tree in localizations.items()}
        for path, unit in string_units(source):
            texts = {own: unit.get("value", "")}
            for code, found in units.items():
                if code != own and path in found:
                    is_confirmed = found[path].get("state") == "translated"
                    texts[code] = found[path].get("value", "") * is_confirmed
            yield Entry(texts, key + path)
