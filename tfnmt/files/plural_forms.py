"""The Plural-Forms field of a gettext catalogue."""

import contextlib
import gettext
import re
from typing import NamedTuple

_MAX_FORMS = 20


class PluralForms(NamedTuple):
    field: str
    form_of: list[int]  # for each number from 0 to 1,000
    number: int

    @property
    def has_pure_singular(self) -> bool:
        """Russian's form for 1 also serves 21, and Japanese's serves every number."""
        return self.form_of[1] not in self.form_of[2:]


def parse_plural_forms(field: str) -> PluralForms | None:
    """None for a template's `nplurals=INTEGER`, and for any other that gettext cannot use."""
    match = re.search(r"nplurals\s*=\s*(\d{1,2})\s*[;,]\s*plural\s*=([^;]+)", field)
    if match and int(match[1]) <= _MAX_FORMS:
        with contextlib.suppress(ValueError, ZeroDivisionError):
            forms = list(map(gettext.c2py(match[2].strip()), range(1001)))
            if all(0 <= form < int(match[1]) for form in forms):
                return PluralForms(field, forms, int(match[1]))
    return None


def plural_forms_of(language: str) -> PluralForms | None:
    """By the Unicode CLDR."""
    from babel.messages.plurals import PLURALS

    rule = PLURALS.get(language) or PLURALS.get(re.split("[_@]", language)[0])
    return parse_plural_forms(f"nplurals={rule[0]}; plural={rule[1]};") if rule else None


# What gettext assumes of a catalogue that gives no formula.
DEFAULT_FORMS = PluralForms("nplurals=2; plural=(n != 1);", [int(n != 1) for n in range(1001)], 2)
