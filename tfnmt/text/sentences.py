"""Where a paragraph's sentences end, and how their translations are joined again.

The rules work on text whose placeholders are held back. The graph runs the same ones.
"""

from tfnmt.text.markers import ADDRESS, BREAK, DOT, JOINT, MARKUP, OPENER, VALUE
from tfnmt.text.patterns import Rewrite, compiled, rewritten

# What stands between sentences, and is not translated.
GAP = f" \t\n{MARKUP}{OPENER}"

_NEVER_LAST = (
    "Mr|Mrs|Ms|Dr|Prof|St|Mt|Ft|Sr|Sra|Srta|Jr|Rev|Gen|Gov|Sen|Rep|Capt|Col|Lt|Sgt|Hon|Messrs|vs"
    "|cf|approx|Hr|Fr|Nr|Str|Dipl|Ing|bzw|ca|vgl|ggf|evtl|sog|inkl|MM|Mme|Mlle|Mgr|Ste|env"
    "|Dra|Ud|Uds|Sig|Dott|TS|ThS|PGS|GS|BS|TP|Tp"
)
_BEFORE_NUMBERS = (
    "No|no|Nos|Fig|fig|Vol|vol|Art|art|Sec|Ch|ch|pp|Eq|Tab|Tel|Abb|Abs|Kap|Bd"
    "|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Sept|Oct|Nov|Dec"
)
_BEFORE_ORDINALS = "[AaIi]m|[Dd](?:er|ie|as|em|en|es)|[Vv]om|[Zz]u[mr]|[Bb]eim|[ms]?einem|ihrem"
_AFTER_ORDINALS = (
    "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember|Jahrhundert"
)
_WORD_START = r"(^|[^\p{L}\p{M}\p{N}'’])"
_CASED = r"[\p{Lu}\p{Ll}]"
_CLOSERS = "\"'”’»«)\\]」』）"
_FULL_WIDTH_STOPS = "。！？"
_CLOSING_STOPS = f"{_FULL_WIDTH_STOPS}۔؟।"  # These need no space after them.

_KEEP_DOTS: list[Rewrite] = [
    (
        rf"{_WORD_START}({_NEVER_LAST}|MRS?|DR|mrs?|dr|prof|(?:{_CASED}\.){{0,8}}{_CASED})\.",
        rf"\1\2{DOT}",
    ),
    (
        rf"{_WORD_START}({_BEFORE_NUMBERS}|etc|Inc|Ltd|Co|al|usw)\.( +[0-9(\p{{Ll}}])",
        rf"\1\2{DOT}\3",
    ),
    (rf"(^|\n|{_WORD_START}(?:{_BEFORE_ORDINALS}) )([0-9]{{1,3}})\.", rf"\1\3{DOT}"),
    (rf"([0-9])\.( (?:{_AFTER_ORDINALS}))", rf"\1{DOT}\2"),
]


def _breaks(opening: str) -> list[Rewrite]:
    stop = f"[.!?…][{_CLOSERS}]{{0,4}}(?:[ \u00a0\u202f]»)?"
    after_closing_stop = f"[^{_CLOSING_STOPS}{_CLOSERS}{GAP}0-9]|[{GAP}]+[^{GAP}]"
    return [
        *_KEEP_DOTS,
        (f"({stop})([{GAP}]+[\"'“„‘«»¿¡(\\[–—-]{{0,2}} ?[{opening}])", rf"\1{BREAK}\2"),
        (f"([{_CLOSING_STOPS}][{_CLOSERS}]{{0,4}})({after_closing_stop})", rf"\1{BREAK}\2"),
        (r"(\n[ \t]*\n)", rf"{BREAK}\1"),
        (DOT, "."),
    ]


# A small letter opens a sentence only in a text that has no capital at all.
CAPITAL = r"\p{Lu}"
BREAKS = _breaks(rf"\p{{Lu}}\p{{Lt}}\p{{Lo}}\p{{N}}{VALUE}{ADDRESS}")
BREAKS_WITHOUT_CAPITALS = _breaks(rf"\p{{L}}\p{{N}}{VALUE}{ADDRESS}")
_HINT = f"[.!?…{_CLOSING_STOPS}\n]"

# JOINT stands between sentences that had one space or none: the target's script decides.
JOINS: list[Rewrite] = [
    (f"([{_FULL_WIDTH_STOPS}][{_CLOSERS}]{{0,4}}){JOINT}", r"\1"),
    (JOINT, " "),
]

# A sentence in capitals has no other letters, and is more than an abbreviation.
NOT_CAPITALS = r"[\p{Ll}\p{Lo}]"
SHOUTING = r"\p{Lu}{2}\P{L}+\p{Lu}|\p{Lu}\P{L}+\p{Lu}{2}|\p{Lu}{5}"
UP_TO_FIRST_LETTER = r"^\P{L}*\p{L}"


def split_sentences(marked: str) -> list[str]:
    """Each but the first opens with the gap before it."""
    if not compiled(_HINT).search(marked, 0, len(marked) - 1):
        return [marked]
    rules = BREAKS if compiled(CAPITAL).search(marked) else BREAKS_WITHOUT_CAPITALS
    return rewritten(marked, rules).split(BREAK)


def is_in_capitals(sentence: str) -> bool:
    return not compiled(NOT_CAPITALS).search(sentence) and bool(compiled(SHOUTING).search(sentence))


def in_sentence_case(sentence: str) -> str:
    head = compiled(UP_TO_FIRST_LETTER).match(sentence)[0]
    return head + sentence[len(head) :].lower()
