"""Where a paragraph's sentences end, and how their translations are joined again.

The rules work on text whose placeholders are held back. The graph runs the same ones.
"""

from tfnmt.text.markers import (
    ADDRESS,
    BLOCK,
    BREAK,
    CLOSER,
    DOT,
    EDGE,
    JOINT,
    MARKUP,
    OPENER,
    SLOTS,
    SPACER,
    VALUE,
)
from tfnmt.text.patterns import Rewrite

# What stands between sentences, and is not translated.
_GAP = f" \t\n{MARKUP}{OPENER}{CLOSER}{SPACER}{BLOCK}{JOINT}"

NEVER_LAST = (
    "Mr|Mrs|Ms|Dr|Prof|St|Mt|Ft|Sr|Sra|Srta|Jr|Rev|Gen|Gov|Sen|Rep|Capt|Col|Lt|Sgt|Hon|Messrs|vs"
    "|cf|approx|Hr|Fr|Nr|Str|Dipl|Ing|bzw|ca|vgl|ggf|evtl|sog|inkl|MM|Mme|Mlle|Mgr|Ste|env"
    "|Dra|Ud|Uds|Sig|Dott|TS|ThS|PGS|GS|BS|TP|Tp"
)
BEFORE_NUMBERS = (
    "No|no|Nos|Fig|fig|Vol|vol|Art|art|Sec|Ch|ch|pp|Eq|Tab|Tel|Abb|Abs|Kap|Bd"
    "|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Sept|Oct|Nov|Dec"
)
# German writes an ordinal with a dot.
_BEFORE_ORDINALS = (
    "[AaIi](?:m|ns)|[Dd](?:er|ie|as|em|en|es)|[Vv]om|[Zz]u[mr]|[Bb]eim|[Ss]eit|[Aa]b|[Bb]is"
    "|(?:[MmDdSs]?ein|Ein|[Ii]hr|[Uu]nser|[Ee]uer|[Ee]ur)(?:e[mnrs]?)?|(?:[Dd]ies|[Jj]ed)e[mnrs]?"
)
AFTER_ORDINALS = (
    "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember|Jahrhundert"
    "|Jahrestag|Geburtstag|Jubiläum|Klasse|Platz|Stock|Etage|Auflage|Spieltag|Weltkrieg|Lebensjahr"
)
_WORD_START = r"(^|[^\p{L}\p{M}\p{N}'’])"
_CASED = r"[\p{Lu}\p{Ll}]"
_CLOSERS = "\"'”’»«)\\]」』）"
_FULL_WIDTH_STOPS = "。！？"
_CLOSING_STOPS = f"{_FULL_WIDTH_STOPS}۔؟।"  # These need no space after them.

_KEEP_DOTS: list[Rewrite] = [
    (
        rf"{_WORD_START}({NEVER_LAST}|MRS?|DR|mrs?|dr|prof|(?:{_CASED}\.){{0,8}}{_CASED})\.",
        rf"\1\2{DOT}",
    ),
    (
        rf"{_WORD_START}({BEFORE_NUMBERS}|etc|Inc|Ltd|Co|al|usw)\.( +[0-9(\p{{Ll}}])",
        rf"\1\2{DOT}\3",
    ),
    (rf"(^|\n|{_WORD_START}(?:{_BEFORE_ORDINALS}) )([0-9]{{1,3}})\.", rf"\1\3{DOT}"),
    (rf"([0-9])\.( (?:{AFTER_ORDINALS}))", rf"\1{DOT}\2"),
]


def _breaks(opening: str) -> list[Rewrite]:
    stop = f"[.!?…][{_CLOSERS}]{{0,4}}(?:[ \u00a0\u202f]»)?"
    after_closing_stop = f"[^{_CLOSING_STOPS}{_CLOSERS}{_GAP}0-9]|[{_GAP}]+[^{_GAP}]"
    return [
        *_KEEP_DOTS,
        (f"({stop})([{_GAP}]+[\"'“„‘«»¿¡(\\[–—-]{{0,2}} ?[{opening}])", rf"\1{BREAK}\2"),
        (f"([{_CLOSING_STOPS}][{_CLOSERS}]{{0,4}})({after_closing_stop})", rf"\1{BREAK}\2"),
        (r"(\n[ \t]*\n)", rf"{BREAK}\1"),
        (DOT, "."),
        (f"{BREAK} ?([^{_GAP}{BREAK}])", rf"{BREAK}{JOINT}\1"),
        (BLOCK, BREAK + BLOCK),
    ]


# A small letter opens a sentence only in a text that has no capital at all.
CAPITAL = r"\p{Lu}"
BREAKS = _breaks(rf"\p{{Lu}}\p{{Lt}}\p{{Lo}}\p{{N}}{VALUE}{ADDRESS}")
BREAKS_WITHOUT_CAPITALS = _breaks(rf"\p{{L}}\p{{N}}{VALUE}{ADDRESS}")

# A model has only so many slots, and loses count among them. A sentence with more is cut after
# every fourth.
_HELD = f"[{VALUE}{ADDRESS}{MARKUP}{OPENER}{CLOSER}{SPACER}]"
_NOT_HELD = _HELD.replace("[", "[^")
CROWDED = f"^{_HELD}*(?:{_NOT_HELD}+{_HELD}+){{{len(SLOTS)}}}{_NOT_HELD}+{_HELD}"
THINNING: list[Rewrite] = [(f"((?:{_NOT_HELD}*{_HELD}+){{4}}|(?s:.+))", rf"\1{BREAK}")]

# JOINT stands between sentences that had one space or none: the target's script decides.
JOINS: list[Rewrite] = [
    (f"([{_FULL_WIDTH_STOPS}][{_CLOSERS}]{{0,4}}){JOINT}", r"\1"),
    (JOINT, " "),
]


def _enclosing(opening: str, inside: str, closing: str) -> Rewrite:
    """Either mark may be missing, since a quotation can hold several sentences."""
    pattern = f"{EDGE}((?:{opening})?)((?:{inside})*?)((?:(?:{closing})[.,!?]?)?){BREAK}"
    return pattern, rf"\1{EDGE}\2{BREAK}\3"


_QUOTES = '"“”„«»「」『』'
_OPEN, _CLOSE = r"(\[（", r")\]）"
_TRIMS: list[Rewrite] = [
    (f"{EDGE}([{_GAP}\u00a0\u202f]+)", rf"\1{EDGE}"),
    (f"^((?s:.*)[^{_GAP}\u00a0\u202f])([{_GAP}\u00a0\u202f]+){BREAK}", rf"\1{BREAK}\2"),
]
_PEELS: list[Rewrite] = [
    (f"{EDGE}((?:[-–—]+|[,;:]) ?)([^0-9])", rf"\1{EDGE}\2"),
    _enclosing(f"[{_QUOTES}]", f"[^{_QUOTES}{BREAK}]", f"[{_QUOTES}]"),
    _enclosing(
        f"[{_OPEN}]",
        f"[^{_OPEN}{_CLOSE}{BREAK}]|[{_OPEN}][^{_OPEN}{_CLOSE}{BREAK}]*[{_CLOSE}]",
        f"[{_CLOSE}]",
    ),
    # A single quote after a letter is an apostrophe.
    (rf"{EDGE}(['‘‚])((?:[^'‘’{BREAK}]|['’][a-zà-ÿ])*{BREAK})", rf"\1{EDGE}\2"),
    (
        rf"{EDGE}(['‘‚])((?:[^'‘’{BREAK}]|['’][a-zà-ÿ])*)(['‘’][.,!?]?){BREAK}",
        rf"\1{EDGE}\2{BREAK}\3",
    ),
    (rf"({EDGE}(?:[^'‘’{BREAK}]|[a-zà-ÿ]['’])*[.!?])(['‘’]){BREAK}", rf"\1{BREAK}\2"),
]
# From EDGE, a sentence with its surroundings and BREAK, to what precedes it, the sentence, and what
# follows, with BREAK between. Gaps, dashes, and quotes or brackets around it are not translated.
GAP_EDGES: list[Rewrite] = [*_TRIMS, (EDGE, BREAK)]
EDGES: list[Rewrite] = [*[*_TRIMS, *_PEELS] * 2, *GAP_EDGES]

# A model of whole sentences ends anything with a full stop. It gives way to the source's own
# closing mark, or goes if the text goes on.
CLOSING_MARK = r"(?:[?!:;,…]|\.\.\.)$"
FULL_STOP = f"[.{_CLOSING_STOPS}][{_CLOSERS}]{{0,4}}$"
WITHOUT_FULL_STOP: list[Rewrite] = [("([^. ]) ?[.。]$", r"\1")]
