"""The language pairs that the server offers, each with its model, glossary and memory."""

import dataclasses
from collections.abc import Sequence

from tfnmt.errors import UserError
from tfnmt.runtime.translation import Engine
from tfnmt.runtime.translator import Translator
from tfnmt.text.languages import choose_language, is_code, matching, plain_code
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.rules.memory import TranslationMemory

AUTO = "auto"
LONGEST_CODE = 64
SINGLE_MODEL = "tfnmt"


@dataclasses.dataclass(eq=False)
class LanguagePair:
    """A language is None if neither the model nor the user names it. Then any code will do."""

    engine: Engine
    source: str | None
    target: str | None
    beam: int
    model: str = SINGLE_MODEL  # its name in TF Serving's API
    glossary: Glossary | None = None
    memory: TranslationMemory | None = None

    def __str__(self) -> str:
        return f"{self.source or 'any'} → {self.target}" if self.target else "unnamed languages"

    @property
    def to(self) -> str | None:
        """The target as the model knows it."""
        known = self.engine.languages
        return choose_language(self.target, known) if known else None

    def translator(self, beam: int, glossary: Glossary | None) -> Translator:
        """On one thread, since each of the server's workers takes a batch of its own."""
        return Translator(
            self.engine, beam, to=self.to, glossary=glossary, memory=self.memory, threads=1
        )


def language_pairs(
    engines: Sequence[Engine], languages: Sequence[Sequence[str]] = (), beam: int | None = None
) -> list[LanguagePair]:
    """`languages` has a source for each engine, and its targets with commas between."""
    pairs = []
    for number, engine in enumerate(engines):
        source = languages[number][0] if languages else None
        targets = languages[number][1].split(",") if languages else list(engine.languages)
        for code in [languages[number][0], *targets] if languages else []:
            if not is_code(code):
                raise UserError(f"{code!r} is not a language's code, such as de or pt-BR")
        if len(engines) > 1 and not targets:
            raise UserError("with several models, give --languages SRC TGT for each, in order")
        name = "-".join(filter(None, [source, *targets])) if len(engines) > 1 else SINGLE_MODEL
        pairs += [
            LanguagePair(engine, source, target, beam or engine.default_beam, name)
            for target in [*targets] or (None,)
        ]
    for pair in pairs:
        pair.translator(pair.beam, None)  # refuses a beam or a language that the model lacks
        if sum(plain_code(str(other)) == plain_code(str(pair)) for other in pairs) > 1:
            raise UserError(f"two models translate {pair}; give each its own --languages")
    return pairs


def find_pair(pairs: Sequence[LanguagePair], source: str, target: str) -> LanguagePair:
    """No language is detected, so "auto" serves only where it leaves a single pair."""
    found = list(pairs)
    for side, wanted in ("source", source), ("target", target):
        if wanted == AUTO:
            continue
        if len(wanted) > LONGEST_CODE or not is_code(wanted):
            raise UserError(f"{side} must be a language's code, such as de or pt-BR")
        fitting = matching(wanted, list(filter(None, (getattr(pair, side) for pair in found))))
        found = [pair for pair in found if getattr(pair, side) in (None, *fitting)]
    if len(found) != 1:
        problem = "fits several pairs" if found else "is not supported"
        offered = ", ".join(map(str, found or pairs))
        raise UserError(f"{source} → {target} {problem}; this server has {offered}")
    return found[0]
