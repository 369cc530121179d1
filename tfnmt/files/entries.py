"""What every format's reader gives, and how the two sides are chosen from it."""

from collections.abc import Iterable, Sequence
from typing import BinaryIO, NamedTuple

from tfnmt.errors import UserError
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import base_language, covers, matching

# The names of the sides of a file that does not say what languages they are.
SOURCE, TARGET = "source", "target"

# The two languages asked for. Each may list several codes, as in "en-US,en-GB".
Languages = tuple[str, str]
# The source's and the target's column of a table, by heading or by number from 1.
Columns = tuple[str, str]

# Why an entry of a file gives no pair.
LEFT_OUT = ("other_languages", "broken", "short_row", "not_in_table", "untranslated", "fuzzy")


class Entry(NamedTuple):
    texts: dict[str, str]  # by `plain_code`, the file's own source first
    location: str  # for messages, such as "row 7"
    is_fuzzy: bool = False
    left_out: str = ""  # one of `LEFT_OUT`, if the reader itself knows


class Opened(NamedTuple):
    """A file to read."""

    stream: BinaryIO
    name: str
    encoding: Encoding
    languages: Languages | None  # helps to recognise a header
    columns: Columns | None = None


class Sides(NamedTuple):
    """The codes whose texts count as sources, and as targets."""

    source: Sequence[str]
    target: Sequence[str]

    def texts_of(self, entry: Entry) -> tuple[str | None, str | None]:
        """None for a side that the entry does not have at all."""
        source, target = (
            next((entry.texts[code] for code in codes if code in entry.texts), None)
            for codes in self
        )
        return source, target


def choose_sides(found: Iterable[str], wanted: Languages | None, name: str) -> Sides:
    """`found` lists the codes that `name` holds, its own source first."""
    found = list(dict.fromkeys(found))
    named = [code for code in found if code not in (SOURCE, TARGET)]
    if wanted is None:
        if len(found) == 2:
            return Sides(found[:1], found[1:])
        if len(named) == 2 and found[0] == named[0]:
            return Sides([named[0], SOURCE], [named[1], TARGET])
        if len(found) < 2:
            raise UserError(f"{name} holds no translations" + "".join(f", only {c}" for c in named))
        raise UserError(f"{name} holds {', '.join(found)}; choose two with --languages")
    source, target = (_codes_for(language, named, name) for language in wanted)
    # A side that has no code is the language that the other side is not.
    only_target = bool(target) and not source and SOURCE not in found and found[0] in target
    only_source = bool(source) and not target and SOURCE in found and TARGET not in found
    is_reversed = only_target or only_source
    unnamed = (TARGET, SOURCE) if is_reversed else (SOURCE, TARGET)
    for codes, other, language in zip((source, target), unnamed, wanted, strict=True):
        codes += [other] * (other in found)
        if not codes:
            raise UserError(f"{name} has no text in {language}; it holds {', '.join(found)}")
    if set(source) & set(target):
        raise UserError(f"--languages names one language twice; {name} holds {', '.join(found)}")
    return Sides(source, target)


def with_variants(sides: Sides, found: Sequence[str]) -> Sides:
    """A memory that was merged from several may call one language both `de` and `de-DE`."""
    taken = {*sides.source, *sides.target}

    def widened(codes: Sequence[str]) -> list[str]:
        variants = [c for c in found if c not in taken and any(covers(own, c) for own in codes)]
        return [*codes, *variants] if len(variants) == 1 else list(codes)

    return Sides(*map(widened, sides))


def sides_into(target: str, found: Sequence[str], name: str) -> Languages | None:
    """The languages to read, for a model that writes `target`. None if the file names none."""
    named = [code for code in found if code not in (SOURCE, TARGET)]
    if not named:
        return None
    targets = matching(target, named)
    targets = targets or [code for code in named if base_language(code) == base_language(target)]
    if not targets and TARGET not in found:
        raise UserError(f"{name} holds {', '.join(found)}, but the model translates into {target}")
    sources = [code for code in named if code not in targets]
    if len(sources) > 1 or len(targets) > 1:
        raise UserError(f"{name} holds {', '.join(found)}; choose two with --languages")
    return next(iter(sources), "und"), next(iter(targets), target)  # "undetermined"


def _codes_for(language: str, found: list[str], name: str) -> list[str]:
    codes = []
    for wanted in language.split(","):
        if len(fitting := matching(wanted, found)) > 1:
            raise UserError(
                f"{wanted} is ambiguous: {name} holds {', '.join(found)}. Name one with "
                f"--languages, or take them all as {','.join(fitting)}"
            )
        codes += fitting
    return codes
