"""Reads gettext catalogues: PO files, and the MO files compiled from them."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import polib

from tfnmt.errors import UserError
from tfnmt.files.entries import SOURCE, TARGET, Entry, Opened
from tfnmt.files.plural_forms import DEFAULT_FORMS, parse_plural_forms
from tfnmt.files.po_syntax import Message, header_fields, parse_po
from tfnmt.text.languages import is_code, plain_code

MAX_CATALOGUE_BYTES = 200_000_000
# A number that takes the ordinary plural, and not the dual of Arabic or Slovenian.
_SEVERAL = 5


def read_po(file: Opened) -> Iterator[Entry]:
    messages, _ = parse_po(whole_catalogue(file), file.name, file.encoding)
    header = next((message.translations[0] for message in messages if message.is_header), "")
    return _entries(messages, header_fields(header), file.name)


def read_mo(file: Opened) -> Iterator[Entry]:
    try:
        catalogue = polib.mofile(whole_catalogue(file))
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise UserError(f"{file.name} is not a valid MO file: {error}") from None
    header = {name.lower(): value for name, value in catalogue.metadata.items()}
    return _entries(map(_as_message, catalogue), header, file.name)


def installed_language(name: str) -> str | None:
    """The language in a path such as locale/de/LC_MESSAGES/app.mo, by which gettext finds it."""
    parts = PurePath(name).parts
    return plain_code(parts[-3]) if len(parts) > 2 and parts[-2] == "LC_MESSAGES" else None


def whole_catalogue(file: Opened) -> bytes:
    content = file.stream.read(MAX_CATALOGUE_BYTES + 1)
    if len(content) > MAX_CATALOGUE_BYTES:
        raise UserError(f"{file.name} is larger than the limit of {MAX_CATALOGUE_BYTES:,} bytes")
    return content


def declared_language(header: dict[str, str]) -> str:
    code = header.get("language", "")
    return plain_code(code) if is_code(code) else ""


def source_language(header: dict[str, str]) -> str:
    return plain_code(header.get("x-source-language", "")) or "en"


def asks_for_credits(message: Message) -> bool:
    """GNOME and KDE programs show these entries' translations as their translators' names."""
    context, text = message.key
    return text.lower() in ("translator-credits", "translator_credits") or (
        context in ("NAME OF TRANSLATORS", "EMAIL OF TRANSLATORS")
    )


def _as_message(entry: polib.MOEntry) -> Message:
    texts = {"msgctxt": entry.msgctxt, "msgid": entry.msgid, "msgid_plural": entry.msgid_plural}
    message = Message(texts={keyword: text for keyword, text in texts.items() if text})
    message.set_translations(list(entry.msgstr_plural.values()) or [entry.msgstr])
    return message


def _entries(messages: Iterable[Message], header: dict[str, str], name: str) -> Iterator[Entry]:
    target = installed_language(name) or declared_language(header) or TARGET
    source = SOURCE if source_language(header) in (target, "c") else source_language(header)
    form_of = (parse_plural_forms(header.get("plural-forms", "")) or DEFAULT_FORMS).form_of
    wanted = (message for message in messages if message.key[1] and not message.is_obsolete)
    for number, message in enumerate(wanted, 1):
        forms = [""] if asks_for_credits(message) else message.translations
        pairs = [(message.texts["msgid"], forms[0])]
        if plural := message.texts.get("msgid_plural"):
            one, several = (min(form_of[n], len(forms) - 1) for n in (1, _SEVERAL))
            # A language with one form uses it for the plural.
            pairs = [(message.texts["msgid"], forms[one])] * (one != several)
            pairs.append((plural, forms[several]))
        is_fuzzy = "fuzzy" in message.flags
        for text, translation in pairs:
            yield Entry({source: text, target: translation}, f"entry {number}", is_fuzzy)
