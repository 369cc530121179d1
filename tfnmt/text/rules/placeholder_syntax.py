"""What counts as a placeholder, as rewrites that wrap each in the mark of its kind and HELD_END."""

from tfnmt.text.markers import (
    ADDRESS,
    BLOCK,
    CLOSER,
    HELD_END,
    KINDS,
    MARKUP,
    OPENER,
    SPACER,
    VALUE,
)
from tfnmt.text.patterns import UNSPACED, Rewrite
from tfnmt.text.rules.folding import APOSTROPHE_ENTITY, LETTER_ENTITY
from tfnmt.text.rules.sentences import AFTER_ORDINALS

_MARKS = "".join(KINDS)
MARK = f"[{_MARKS}]"
WRAPPED = f"{MARK}[^{HELD_END}]*{HELD_END}"


def wrapping(*alternatives: tuple[str | None, str]) -> list[Rewrite]:
    """One pass, in which the first alternative that matches wraps its text in its kind.

    One of no kind steps over its text, which is how a placeholder never begins inside a word.
    """
    pattern = "|".join(f"({pattern})" for _, pattern in alternatives)
    replacement = "".join(
        rf"{kind}\{group}{HELD_END}" if kind else rf"\{group}"
        for group, (kind, _) in enumerate(alternatives, start=1)
    )
    return [(pattern, replacement), (f"{MARK}{HELD_END}", "")]


# Latin, Greek, Cyrillic and Armenian. Ranges, since RE2 spells out each \p{L} in its program.
_ALPHANUMERIC = "A-Za-z0-9À-ÖØ-öø-\u058f\u1e00-\u1fff"
_W = f"[{_ALPHANUMERIC}_]"
_NAME = "[A-Za-z_][A-Za-z0-9_]*"

# HTML and XML. Without a value, only these are attributes: `<not set>` is text.
_FLAGS = (
    "allowfullscreen|async|autofocus|autoplay|checked|contenteditable|controls|crossorigin|default"
    "|defer|disabled|download|hidden|inert|itemscope|loop|multiple|muted|novalidate|nowrap|open"
    "|playsinline|popover|readonly|required|reversed|sandbox|scoped|selected|i18n"
    "|(?:data|aria|v|ng|x|i18n)-[a-z0-9-]+"
)
_ATTRIBUTES = rf"""(?:[ \t\n][^<>=]*=(?:"[^"]*"|'[^']*'|[^<>"'])*?|(?: (?:{_FLAGS}))+)? ?"""
_TAG_NAME = "[A-Za-z0-9][A-Za-z0-9:._-]*"
TAG = f"</?{_TAG_NAME}{_ATTRIBUTES}/?>"
_BLOCK_NAMES = (
    "p|div|li|ul|ol|dl|dt|dd|h[1-6]|hr|table|thead|tbody|tfoot|tr|td|th|blockquote|body|head|html"
    "|section|article|figure|figcaption"
)


def _element(name: str) -> str:
    """With its body. The scan ends at the next one's opening, or it would be quadratic."""
    body = f"(?:[^<]|<[^{name[0]}]|<{name[0]}[^{name[1]}])*?"
    return f"(?i:<{name}(?:[ \t\n][^<>]*)?>{body}</{name} ?>)"


_COMMENT = r"<!--(?:[^<]|<[^!])*?-->|<\?(?:[^<]|<[^?])*?\?>|<!(?i:doctype)[^<>]*>"
_CODE = "|".join([*map(_element, ("code", "kbd", "samp", "tt")), "``+.+?``+"])
# `this' is how older programs quote, and a code span rarely holds such a quote.
_CODE_SPAN = "`(?:[^`'\n]|'[^`'\n]*')+`"
_ENTITY = "&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
_QUOTE_ENTITY = "&(?:quot|apos|[lrb]dquo|[lr]squo|[lr]aquo|#0*3[49]|#x2[27]|#82(?:1[67]|2[012]));"

_PICTURES = "\u231a\u231b\u23e9-\u23fa\u2600-\u27bf\u2b00-\u2bff\ue000-\uf8ff\U0001f000-\U0001faff"
_EMOJI = f"(?:[{_PICTURES}]|[^ \t\n]\ufe0f)[\ufe0f\u200d\u20e3\U000e0020-\U000e007f]*"

_NOT_IN_URL = f' \t\n\u00a0<>"`(){UNSPACED}\u3000-\u303f\uff01-\uff65“”«»{_PICTURES}'
_BRACKETED = rf"\([^{_NOT_IN_URL}]*\)"
URL = (
    rf"(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|www\.|mailto:)(?:[^{_NOT_IN_URL}]|{_BRACKETED})*"
    rf"(?:[^{_NOT_IN_URL}.,;:!?'’*\]۔،؟]|{_BRACKETED})"
)
_MAIL = r"[A-Za-z0-9À-ɏ_%+-][A-Za-z0-9À-ɏ._%+-]{0,63}@[A-Za-z0-9À-ɏ-]+(?:\.[A-Za-z0-9-]+)+"
_STEP = f"[{_ALPHANUMERIC}_.+@~-]*{_W}"
# Neither "e.g." nor a sentence that lacks the space after its stop.
_FILE = rf"(?:{_W}+[-./])*(?:{_W}{{2,}}\.[a-z]{_W}*|{_W}\.[a-z]{_W}+)(?:[./]{_W}+)*"
_PATH = (
    rf"(?:~|\.\.?)?(?:/\.\.?){{0,8}}/{_STEP}(?:/(?:{_STEP}|\.\.?))*/?|{_FILE}(?:\(\))?"
    rf"|\*?\.[a-z]{_W}*(?:[./]{_W}+)*"
    rf"|(?:[A-Za-z]:|\\\\{_W}+|HK[A-Z_]+|%[A-Za-z_]+%)(?:\\{_STEP})+\\?"
)

_WIDTH = r"(?:[0-9]{1,4}|\*(?:[0-9]{1,2}\$)?)"
_CONVERSION = (
    rf"#@{_NAME}@|[-+#']{{0,3}}{_WIDTH}?(?:\.{_WIDTH})?(?:<PRI[A-Za-z0-9]+>"
    "|(?:hh|ll|[hlLqjzt])?[A-Za-z@])"
)
# These take their arguments in order, so they cannot change places.
UNNUMBERED_FIELD = rf"%(?:{_CONVERSION})|\{{(?::[^{{}}]*)?\}}"
FIELD = (
    rf"%%|%(?:hh|ll)[diuxX]|%[A-Za-z_][A-Za-z0-9_]{{2,}}%|%L[0-9]{{1,2}}"
    rf"|%(?:[0-9]{{1,2}}\$|\([A-Za-z0-9_.-]+\)|<{_NAME}>)?(?:{_CONVERSION})|%[0-9]{{1,2}}"
    rf"|\{{\{{\{{?[^{{}}]*\}}\}}|\{{%[^{{}}]*%\}}|[$%#]\{{[^{{}}]*\}}"
    rf"|\{{ ?\$?[{_ALPHANUMERIC}_.\[\]-]*(?:[:!,][^{{}}]*)? ?\}}"
)
_OPTION = rf"--?[A-Za-z]{_W}*(?:[-.]{_W}+)*(?:={_W}+(?:[-.,/]{_W}+)*)?|--?%[cs]"
_VARIABLE = (
    rf"\${_NAME}|\$\({_NAME}\)|\$[0-9@*#?]|[@#][A-Za-z_]{_W}*(?:[-./]{_W}+)*"
    rf"|{_NAME}(?:(?:::|->){_NAME})+(?:\(\))?|{_NAME}\(\)|{_NAME}={_W}+|[A-Z]+&(?:amp;)?[A-Z]{_W}*"
    r"|\\(?:u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|[A-Za-z]+|[!-/:-@\[-`{-~])"
)

# An ICU message's opening takes in its first branch's brace, and so does each gap between two
# branches. Any other brace that opens is a field's, so nesting needs no counting.
_BRANCH = r"[ \t\n]*=?[A-Za-z0-9_-]+[ \t\n]*\{"
_ICU = (
    r"\{[ \t\n]*[A-Za-z0-9_.]+[ \t\n]*,[ \t\n]*(?:plural|selectordinal|select)[ \t\n]*,"
    rf"(?:[ \t\n]*offset: ?[0-9]+[ \t\n])?{_BRANCH}|\}}{_BRANCH}|\}}[ \t\n]*\}}"
)

_LINE_START = "(?m:^)[\u200b-\u200f\ufeff]{0,3}"
_LIST_MARK = (
    r"(?:[0-9]{1,3}(?:\.[0-9]{1,3}){0,5}[.)]|\(?(?:[A-Za-z]|[ivx]{2,4})\)|\([0-9]{1,3}\)|#{1,6}"
    r"|[-–—+*·←-⇿]|\[[ xX]\])[ \t\xa0]+|(?:>+|[•‣⁃■-◿]|[0-9]{1,3}[、）])[ \t\xa0]*"
)
_COLUMNS = r"[ \t]{3,}| ?\t ?|:  +|(?m:^)(?:  |\|)| \|(?: |(?m:$))"
_LINK_TARGET = r'\](?:\((?:[^ \n()]|\([^ \n()]*\))+(?: "[^"\n]*")?\)|\[[A-Za-z0-9_ -]*\])'

_IN_LINK = rf"[^\[{_MARKS}]|{MARK}[^\]{HELD_END}][^{HELD_END}]*{HELD_END}"
_JOINER = rf"""[-./'’]|--|["“”«»)\]]-|{APOSTROPHE_ENTITY}"""
_STEPPED_OVER = rf"{_W}+(?:(?:{_JOINER}){_W}+)*/?|[”)\]]-{_W}+|\.\.+"
_LOOK_ALIKES = (  # "4. Juli", a price, "50%ige" and the end of "caf&eacute;"
    rf"{_LINE_START}[0-9]{{1,3}}\. (?:{AFTER_ORDINALS})|\$[0-9][0-9.,]*[0-9]"
    rf"|[0-9]+(?:[.,][0-9]+)?%(?:[a-zà-ÿ]{{3}}|ig)|{LETTER_ENTITY}"
)
_BLOCKS = "|".join(
    [
        *map(_element, ("script", "style", "pre")),
        f"</?(?i:{_BLOCK_NAMES}){_ATTRIBUTES}/?>|{_ICU}",
        f"{_LINE_START}(?:[ \t]*(?:{_LIST_MARK})+|```.*)|{_COLUMNS}",
    ]
)

SYNTAX: list[Rewrite] = [
    *wrapping(
        (None, _LOOK_ALIKES),
        (BLOCK, _BLOCKS),
        (SPACER, r" ?(?:\\[nrt]|<(?i:br) ?/?>|&(?:nbsp|#160|#x[Aa]0);) ?"),
        (ADDRESS, f"{URL}|<(?:{URL}|{_MAIL})>|{_MAIL}|{_PATH}"),
        (CLOSER, rf"</{_TAG_NAME} ?>|{_LINK_TARGET}|\*+|~~|{_QUOTE_ENTITY}"),
        (VALUE, f"{_CODE}|{_CODE_SPAN}|{FIELD}|{_OPTION}|{_VARIABLE}|{_ENTITY}|#[0-9]*"),
        (MARKUP, f"{_COMMENT}|{TAG}|{_EMOJI}"),
        (None, _STEPPED_OVER),
    ),
    # Words that look like options: "%s-based", "Ein- und -ausgabe", and "-Yes" in a dialogue.
    (f"({HELD_END}| und | oder ){VALUE}(-[A-Z]?[a-zà-ÿ]{{3,}}){HELD_END}", r"\1\2"),
    (f"((?m:^)|[.!?] ){VALUE}(-[A-Z][a-zà-ÿ]+){HELD_END}", r"\1\2"),
    (f"((?m:^)|[.!?] ){VALUE}(-[AI]){HELD_END}(['’ ][a-z])", r"\1\2\3"),
    # Two spaces are a slip inside a sentence, but a column after an option.
    (f"({VALUE}-[^{HELD_END}]*{HELD_END},?(?: [A-Z_]+)?)  ", rf"\1{BLOCK}  {HELD_END}"),
    # A link's text opens at the last bracket before its target.
    (
        rf"({WRAPPED})|(!?\[)((?:{_IN_LINK})*{CLOSER}\][^{HELD_END}]*{HELD_END})",
        rf"\1{OPENER}\2{HELD_END}\3",
    ),
    (f"{OPENER}{HELD_END}", ""),
]

_WORD = f"[{_ALPHANUMERIC}]+"
_DUNDER = "__(?:init|main|name|all|file|doc|dict|class|call|str|repr|future|version|[A-Z]+)__"
_SNAKE_CASE = f"_*{_WORD}(?:_+{_WORD})+_*"
_CAMEL_CASE = "[A-Za-z0-9]*[a-z][A-Z]" + f"[{_ALPHANUMERIC}]*"
IDENTIFIER = f"{_DUNDER}|{_SNAKE_CASE}|{_CAMEL_CASE}"
IDENTIFIERS = wrapping(
    (None, f"{WRAPPED}|Mc[A-Z][a-z]+|[A-ZÄÖÜ][a-zäöüß]+Innen|{LETTER_ENTITY}"),
    (VALUE, IDENTIFIER),
    (CLOSER, "_+"),
    (None, _WORD),
)

# The rewrites above cannot look around, so these tell from its neighbours what clings to a word.
_DELIMITER = rf"(?:\*+|_+|~~|{_QUOTE_ENTITY}){HELD_END}"
_OPENING = f'(^|[ \t\n(\\["“„«‘]|[{OPENER}{SPACER}{BLOCK}][^{HELD_END}]*{HELD_END})'
OPENING_TAG = f"<[A-Za-z0-9](?:[^{HELD_END}]*[^/{HELD_END}])?>{HELD_END}"
BY_NEIGHBOURS: list[Rewrite] = [
    (f"{MARKUP}({OPENING_TAG})", rf"{OPENER}\1"),
    *[(f"{_OPENING}{CLOSER}({_DELIMITER})", rf"\1{OPENER}\2")] * 2,
    (f"{OPENER}([^{HELD_END}]*{HELD_END}[ .,;:!?)])", rf"{MARKUP}\1"),
    (f" {CLOSER}", f" {MARKUP}"),
]
