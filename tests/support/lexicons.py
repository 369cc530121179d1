"""Lexicons learnt from a few sentences, and lines that put the rule for names to work."""

from tfnmt.text.rules.lexicon import Lexicon

NOUNS = [f"walk{letter}er" for letter in "abcdefghijk"]
ENGLISH = [
    ("The dog sees a stone in Munich and runs home.", "Der Hund sieht in München einen Stein."),
    ("Yesterday a mountain snowboard fell.", "Gestern fiel ein Bergbrett."),
    *((f"A {noun} meets two {noun}s.", "Einer trifft zwei.") for noun in NOUNS),
]
GERMAN = [
    ("Der Hund und die Frau sehen einen Schlitten.", "The dog and the woman see a sled."),
    ("Sie spielt mit Wasser auf dem Brett.", "She plays with water on the board."),
]
PIECES = [
    *["The", "the", "dog runs", "Stone", "Munich", "Walkers", "Snowboarding", "Kovacic", "O'Brien"],
    *["Mr.", "J.", "van", "NATO", "Éluard", "ein", "kleiner", "Hund", "Hundeschlitten", "Frau"],
    *["-", ",", ".", "(", "<b>", "</b>", "%s", "A320", "&Eacute;", "'s", "44-"],
]


def lexicon_of(pairs, extra=()):
    """Each of `pairs` counts as five, and each of `extra` as one."""
    repeated = [(source, f"{target} {n}") for source, target in pairs for n in range(5)]
    return Lexicon.of_pairs([*repeated, *extra])


def random_lines(draw, count):
    def line():
        pieces = draw.choices(PIECES, k=draw.randint(1, 9))
        return "".join(piece + draw.choice(["", " ", " ", " "]) for piece in pieces).strip()

    return [line() for _ in range(count)]
