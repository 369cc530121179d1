"""A small English-German grammar, for generated sample text.

The German has three genders, three cases, adjective endings, the verb second in main clauses and
last in subordinate ones. The English decides the German, so a model can become exactly right.
"""

import random
from typing import NamedTuple

NOMINATIVE, ACCUSATIVE, DATIVE = range(3)


class Noun(NamedTuple):
    english: str
    german: str
    gender: str  # m, f or n


class Phrase(NamedTuple):
    english: str
    german: str


def _nouns(entries: str) -> list[Noun]:
    return [Noun(*entry.split()) for entry in entries.split(",")]


def _phrases(entries: str) -> list[Phrase]:
    return [Phrase(*entry.split()) for entry in entries.split(",")]


BEINGS = _nouns(
    "man Mann m, dog Hund m, teacher Lehrer m, bird Vogel m, woman Frau f, cat Katze f,"
    "sister Schwester f, mouse Maus f, child Kind n, horse Pferd n, girl Mädchen n, sheep Schaf n"
)
THINGS = _nouns(
    "ball Ball m, apple Apfel m, hat Hut m, key Schlüssel m, flower Blume f, bag Tasche f,"
    "lamp Lampe f, bottle Flasche f, book Buch n, picture Bild n, car Auto n, shirt Hemd n"
)
PLACES = _nouns("garden Garten m, park Park m, school Schule f, city Stadt f, house Haus n")
BEING_ADJECTIVES = _phrases("small klein, big groß, old alt, young jung, happy glücklich")
THING_ADJECTIVES = _phrases("small klein, big groß, old alt, new neu, red rot, green grün")
INTRANSITIVE_VERBS = _phrases("sleeps schläft, plays spielt, waits wartet, runs läuft")
ACCUSATIVE_VERBS = _phrases("sees sieht, finds findet, carries trägt, needs braucht, paints malt")
DATIVE_VERBS = _phrases("helps hilft, follows folgt, thanks dankt")
GIVING_VERBS = _phrases("gives gibt, shows zeigt, brings bringt")
PREPOSITIONS = _phrases("in in, behind hinter, beside neben")
ADVERBS = _phrases("today heute, now jetzt, sometimes manchmal")
CONJUNCTIONS = _phrases("because weil, although obwohl, while während")

# By gender, then case.
DEFINITE = {"m": ("der", "den", "dem"), "f": ("die", "die", "der"), "n": ("das", "das", "dem")}
INDEFINITE = {
    "m": ("ein", "einen", "einem"),
    "f": ("eine", "eine", "einer"),
    "n": ("ein", "ein", "einem"),
}
WEAK_ENDINGS = {"m": ("e", "en", "en"), "f": ("e", "e", "en"), "n": ("e", "e", "en")}
MIXED_ENDINGS = {"m": ("er", "en", "en"), "f": ("e", "e", "en"), "n": ("es", "es", "en")}


def sentence_pair(rng: random.Random) -> tuple[str, str]:
    """One English sentence and its German translation."""
    shape = rng.random()
    subject, verb, rest = _clause(rng, brief=shape >= 0.7)
    english = [subject.english, verb.english, rest.english]
    if shape < 0.45:
        german = [subject.german, verb.german, rest.german]
    elif shape < 0.7:
        adverb = rng.choice(ADVERBS)
        english = [adverb.english, *english]
        german = [adverb.german, verb.german, subject.german, rest.german]
    else:
        conjunction = rng.choice(CONJUNCTIONS)
        inner_subject, inner_verb, inner_rest = _clause(rng, brief=True)
        english += [p.english for p in (conjunction, inner_subject, inner_verb, inner_rest)]
        german = [_join([subject.german, verb.german, rest.german]) + ","]
        german += [p.german for p in (conjunction, inner_subject, inner_rest, inner_verb)]
    return _sentence(english), _sentence(german)


def _clause(rng: random.Random, brief: bool) -> tuple[Phrase, Phrase, Phrase]:
    """The subject, the verb, and all that follows the verb in English."""
    subject = _noun_phrase(rng, BEINGS, NOMINATIVE)
    shape = rng.random() * (0.8 if brief else 1)
    if shape < 0.25:
        verb, rest = rng.choice(INTRANSITIVE_VERBS), []
    elif shape < 0.6:
        verb = rng.choice(ACCUSATIVE_VERBS)
        rest = [_noun_phrase(rng, rng.choice([BEINGS, THINGS]), ACCUSATIVE)]
    elif shape < 0.8:
        verb, rest = rng.choice(DATIVE_VERBS), [_noun_phrase(rng, BEINGS, DATIVE)]
    else:
        verb = rng.choice(GIVING_VERBS)
        rest = [_noun_phrase(rng, BEINGS, DATIVE), _noun_phrase(rng, THINGS, ACCUSATIVE)]
    if not brief and len(rest) < 2 and rng.random() < 0.4:
        preposition, place = rng.choice(PREPOSITIONS), _noun_phrase(rng, PLACES, DATIVE)
        german = f"{preposition.german} {place.german}".replace("in dem ", "im ")
        rest.append(Phrase(f"{preposition.english} {place.english}", german))
    return subject, verb, Phrase(_join([p.english for p in rest]), _join([p.german for p in rest]))


def _noun_phrase(rng: random.Random, nouns: list[Noun], case: int) -> Phrase:
    noun = rng.choice(nouns)
    definite = rng.random() < 0.6
    articles, endings = (DEFINITE, WEAK_ENDINGS) if definite else (INDEFINITE, MIXED_ENDINGS)
    english, german = noun.english, noun.german
    if rng.random() < 0.35:
        adjective = rng.choice(BEING_ADJECTIVES if nouns is BEINGS else THING_ADJECTIVES)
        english = f"{adjective.english} {english}"
        german = f"{adjective.german}{endings[noun.gender][case]} {german}"
    article = "the" if definite else "an" if english[0] in "aeiou" else "a"
    return Phrase(f"{article} {english}", f"{articles[noun.gender][case]} {german}")


def _join(parts: list[str]) -> str:
    return " ".join(part for part in parts if part)


def _sentence(parts: list[str]) -> str:
    text = _join(parts)
    return f"{text[0].upper()}{text[1:]}."
