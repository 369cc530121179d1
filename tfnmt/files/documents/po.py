"""Fills in a PO file's untranslated entries. Every other entry stays as it is, line for line."""

import codecs
import itertools
import re
from typing import Self

from tfnmt.errors import UserError
from tfnmt.files.documents.document import Counts, Translate, spelt_code
from tfnmt.files.documents.flagged import note_on
from tfnmt.files.documents.format_fields import FormatString
from tfnmt.files.documents.messages import translate_messages
from tfnmt.files.gettext import (
    asks_for_credits,
    declared_language,
    installed_language,
    source_language,
)
from tfnmt.files.plural_forms import DEFAULT_FORMS, PluralForms, parse_plural_forms, plural_forms_of
from tfnmt.files.po_syntax import Message, header_fields, parse_po
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import matching

_TRANSLATORS_COMMENT = re.compile(r"\s*#(?![.:,|~])")


class PoDocument:
    def __init__(self, content: bytes, name: str, encoding: Encoding) -> None:
        self.name = name
        messages, self._last_lines = parse_po(content, name, encoding)
        self._messages = messages
        if not any(message.is_header for message in messages):
            for first in messages[:1]:
                first.comments.insert(0, "")
            messages.insert(0, Message(texts={"msgid": "", "msgstr": ""}))
        self._line_end = "\r\n" if b"\r\n" in content else "\n"
        self._start = codecs.BOM_UTF8 * content.startswith(codecs.BOM_UTF8)

    def merge(self, earlier: Self) -> None:
        """The earlier file stays as it is, and gains the entries and translations that it lacks."""
        (ours,), (theirs,) = self.languages(), earlier.languages()
        if ours and theirs and not matching(ours, [theirs]):
            raise UserError(
                f"{self.name} is for the language {ours}, but {earlier.name} for {theirs}"
            )
        merged = earlier._messages
        indices = {message.key: index for index, message in enumerate(merged)}
        added = []
        for message in self._messages:
            if message.is_header:
                continue
            if (index := indices.get(message.key)) is None:
                if not message.comments or message.comments[0].strip():
                    message.comments.insert(0, "")
                added.append(message)
            elif not message.is_obsolete:
                merged[index] = _merged(message, merged[index], earlier._plural_forms)
        end = 1 + max(index for index, message in enumerate(merged) if not message.is_obsolete)
        merged[end:end] = added
        if ours and not theirs:
            earlier._set_field("Language", spelt_code(ours, "_"))
            earlier._set_field("Plural-Forms", self._fields.get("plural-forms", ""))
        self.name, self._messages, self._last_lines = earlier.name, merged, earlier._last_lines
        self._line_end, self._start = earlier._line_end, earlier._start

    def languages(self) -> list[str]:
        language = declared_language(self._fields) or installed_language(self.name) or ""
        # Django and Babel projects keep their template as an empty English catalogue.
        is_template = language == source_language(self._fields) and not self._translated()
        return ["" if is_template else language]

    def fill(self, declared: str, language: str | None, translate: Translate) -> Counts:
        self._complete_header(declared or language)
        forms = self._plural_forms
        missing = [
            (message, sources)
            for message in self._messages
            if not (message.is_obsolete or asks_for_credits(message)) and message.key[1].strip()
            if (sources := _missing_forms(message, forms))
        ]
        texts = [source.text for _, sources in missing for source in sources.values()]
        marker = self._fields.get("x-accelerator-marker", "")
        markers = marker if marker in ("&", "_", "~") else "&_"
        translations = iter(translate_messages(texts, translate, markers))
        filled = 0
        for message, sources in missing:
            found = {form: next(translations) for form in sources}
            new = {form: source.restored(found[form]) for form, source in sources.items()}
            if all(new.values()):
                kept = {form: text for form, text in enumerate(message.translations) if text}
                message.set_translations([text or "" for _, text in sorted((kept | new).items())])
                message.set_flags(["fuzzy", *message.flags])
                if note := note_on(found.values()):
                    blanks = len([*itertools.takewhile(lambda c: not c.strip(), message.comments)])
                    message.comments.insert(blanks, f"# {note}")
                filled += 1
        return Counts(filled, len(missing) - filled)

    def content(self) -> bytes:
        lines = [line for message in self._messages for line in message.written()]
        return self._start + self._line_end.join([*lines, *self._last_lines, ""]).encode()

    @property
    def _header(self) -> Message:
        return next(message for message in self._messages if message.is_header)

    @property
    def _fields(self) -> dict[str, str]:
        return header_fields(self._header.translations[0])

    @property
    def _plural_forms(self) -> PluralForms:
        return parse_plural_forms(self._fields.get("plural-forms", "")) or DEFAULT_FORMS

    def _translated(self) -> list[Message]:
        return [m for m in self._messages if any(m.translations) and not m.is_header]

    def _complete_header(self, language: str | None) -> None:
        if not re.search(r"(?i)charset=utf-8\b", self._fields.get("content-type", "")):
            self._set_field("Content-Type", "text/plain; charset=UTF-8")
        code = spelt_code(language or "", "_")
        forms = parse_plural_forms(self._fields.get("plural-forms", ""))
        if language and language != declared_language(self._fields):
            self._set_field("Language", code)
            self._header.set_flags([flag for flag in self._header.flags if flag != "fuzzy"])
            # A template's formula is English's, unless someone has translated by it.
            if not any("msgid_plural" in message.texts for message in self._translated()):
                self._set_field(
                    "Plural-Forms", (plural_forms_of(code) or forms or DEFAULT_FORMS).field
                )
                return
        has_plurals = any("msgid_plural" in message.texts for message in self._messages)
        if not forms and (has_plurals or "plural-forms" in self._fields):
            forms = plural_forms_of(code) or DEFAULT_FORMS
            # A new formula must not give another meaning to the forms that someone has written.
            counts = {len(m.translations) for m in self._translated() if "msgid_plural" in m.texts}
            self._set_field("Plural-Forms", (DEFAULT_FORMS if counts == {2} else forms).field)

    def _set_field(self, name: str, value: str) -> None:
        text, line = self._header.translations[0], f"{name}: {value}"
        text, found = re.subn(f"(?im)^{name}:.*", lambda _: line, text)
        self._header.set_translations([text if found else f"{text.rstrip()}\n{line}\n".lstrip()])


def _missing_forms(message: Message, forms: PluralForms) -> dict[int, FormatString]:
    """The text to translate for each form that is empty."""
    written = message.translations
    if "msgid_plural" not in message.texts:
        return {} if any(written) else {0: FormatString(message.texts["msgid"], message.flags)}
    singular, plural = (
        FormatString(message.texts[keyword], message.flags) for keyword in ("msgid", "msgid_plural")
    )
    # msgfmt checks every form against the plural. Only one that means "one" may omit a field.
    if forms.has_pure_singular:
        ordered = singular.ordered_fields
        fits = set(singular.fields) <= set(plural.fields)
        fits &= ordered == plural.ordered_fields[: len(ordered)]
    else:
        fits = forms.number > 1 and _field_like(message, "msgid") == _field_like(
            message, "msgid_plural"
        )
    return {
        form: singular if fits and form == forms.form_of[1] else plural
        for form in range(max(forms.number, len(written) * any(written)))
        if not any(written[form : form + 1])
    }


def _field_like(message: Message, keyword: str) -> list[str]:
    """Entries without a format flag have fields too."""
    flags = [*message.flags, "c-format", "python-brace-format"]
    return FormatString(message.texts[keyword], flags).fields


def _merged(new: Message, old: Message, forms: PluralForms) -> Message:
    """The earlier file's translation wins, unless only the input's is confirmed."""
    is_confirmed = all(new.translations) and "fuzzy" not in new.flags
    if not any(old.translations) or (is_confirmed and "fuzzy" in old.flags):
        notes = [line for line in old.comments if _TRANSLATORS_COMMENT.match(line)]
        replaced = (text for text in old.translations if text and text not in new.translations)
        notes += ["# Replaced: " + re.sub(r"\r?\n|\r", r"\\n", text) for text in replaced]
        new.comments = ["", *notes, *(c for c in new.comments if c.strip() and c not in notes)]
        return new
    if old.is_obsolete:
        old.is_obsolete, old.lines = False, {}
        old.comments = [line.replace("#~|", "#|", 1) for line in old.comments]
    plural = new.texts.get("msgid_plural")
    if plural is not None and plural != old.texts.get("msgid_plural"):
        translations = old.translations
        if "msgid_plural" not in old.texts:
            translations = [""] * forms.form_of[1] + translations
        old.texts["msgid_plural"] = plural
        old.lines.pop("msgid_plural", None)
        old.set_translations(translations)
        old.set_flags(["fuzzy", *old.flags, *new.flags])
    return old
