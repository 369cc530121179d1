"""One HTML page of an evaluation, which needs no other file and runs no script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from importlib import resources
from typing import TYPE_CHECKING

import numpy as np
from sacrebleu.metrics import CHRF

from tfnmt.evaluation.charts import COLOURS, heat_map, line_chart
from tfnmt.evaluation.metrics import References, Scores, corpus_scores, tokenizer_for
from tfnmt.evaluation.significance import RESAMPLES, Estimate
from tfnmt.evaluation.terms import TermUse
from tfnmt.text.normalize import is_blank, normalize
from tfnmt.text.units import split_units

if TYPE_CHECKING:
    from tfnmt.runtime.pair_scorer import WordAttention

_LENGTH_GROUPS = 5
_WORST_SENTENCES = 20
_LONGEST_SHOWN = 2000  # characters
_SIGNIFICANT = 0.05


@dataclass
class System:
    name: str
    translations: list[str]
    scores: Scores
    terms: TermUse | None = None
    estimates: dict[str, Estimate] = field(default_factory=dict)
    # Only a run has these.
    history: list[dict[str, float]] = field(default_factory=list)
    attention: list["WordAttention"] = field(default_factory=list)


def render_report(
    title: str,
    sources: Sequence[str],
    references: References,
    systems: Sequence[System],
    scoring: Mapping,
) -> str:
    """`scoring` holds the keyword arguments of `corpus_scores`."""
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    sections = {
        "Scores": _scores(systems, len(sources), len(references)),
        "BLEU by sentence length": _by_length(sources, references, systems, scoring),
        "Training": _training(systems),
        "Attention": _attention(systems),
        "The worst sentences": _worst(sources, references, systems),
    }
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style></head>\n<body><h1>{escape(title)}</h1>\n"
        + "".join(f"<section><h2>{name}</h2>{body}</section>\n" for name, body in sections.items())
        + "</body></html>\n"
    )


def _scores(systems: Sequence[System], lines: int, references: int) -> str:
    def cell(estimate: Estimate, first: Estimate) -> str:
        text = f"<b>{estimate.score:.2f}</b> ± {estimate.margin:.2f}"
        if estimate.p_value is not None:
            verdict = "significant" if estimate.p_value < _SIGNIFICANT else "not significant"
            change = estimate.score - first.score
            text += f"<br><small>{change:+.2f}, p = {estimate.p_value:.3f}: {verdict}</small>"
        return f"<td>{text}</td>"

    rows = "".join(
        f"<tr><th>{_label(number, system)}</th>"
        + "".join(cell(own, systems[0].estimates[name]) for name, own in system.estimates.items())
        + (f"<td>{system.terms.used:,} of {system.terms.matched:,}</td>" if system.terms else "")
        + "</tr>"
        for number, system in enumerate(systems)
    )
    terms = "<th>terms used</th>" if systems[0].terms else ""
    paired = ", and p is the paired bootstrap's, against the first model" * (len(systems) > 1)
    return (
        f"<table><tr><th>model</th><th>BLEU</th><th>chrF</th>{terms}</tr>{rows}</table>"
        f"<p>{lines:,} lines and {references} reference{'s' * (references > 1)}. "
        f"± is the 95% interval over {RESAMPLES:,} resamples{paired}.<br>"
        f"<small>{escape(systems[0].scores.bleu_signature)}</small></p>"
    )


def _by_length(
    sources: Sequence[str], references: References, systems: Sequence[System], scoring: Mapping
) -> str:
    lengths = np.array([len(split_units(normalize(source))) for source in sources])
    bounds = np.quantile(lengths, np.linspace(0, 1, _LENGTH_GROUPS + 1)[1:-1])
    group_of = np.searchsorted(bounds, lengths)
    groups = [np.flatnonzero(group_of == group) for group in np.unique(group_of)]
    scoring = {**scoring, "tokenizer": scoring["tokenizer"] or tokenizer_for(references)}

    def bleu(system: System, lines: np.ndarray) -> float:
        texts, *wanted = ([side[n] for n in lines] for side in (system.translations, *references))
        return corpus_scores(texts, wanted, **scoring).bleu

    series = {
        number: [(index, bleu(system, lines)) for index, lines in enumerate(groups)]
        for number, system in enumerate(systems)
    }
    names = ["–".join(map(str, sorted({min(lengths[g]), max(lengths[g])}))) for g in groups]
    chart = line_chart(series, "source words and signs", "BLEU", names)
    counts = ", ".join(f"{len(lines):,}" for lines in groups)
    return f"{chart}{_legend(systems)}<p>The groups hold {counts} lines.</p>"


def _training(systems: Sequence[System]) -> str:
    charts = ""
    for figure, title in (("loss", "training loss"), ("dev_bleu", "dev BLEU")):
        series = {
            number: points
            for number, system in enumerate(systems)
            if (points := [(row["step"], row[figure]) for row in system.history if figure in row])
        }
        charts += line_chart(series, "step", title) if series else ""
    return charts + _legend(systems) if charts else "<p>Only a run folder has a history.</p>"


def _attention(systems: Sequence[System]) -> str:
    shown = "".join(
        f"<h3>{_label(number, system)}</h3><div class='maps'>"
        + "".join(heat_map(*attention) for attention in system.attention)
        + "</div>"
        for number, system in enumerate(systems)
        if system.attention
    )
    if not shown:
        return "<p>Heat maps need a run folder, whose model has one decoder with attention.</p>"
    return f"<p>Each row is a word of the translation; darker is more attention.</p>{shown}"


def _worst(sources: Sequence[str], references: References, systems: Sequence[System]) -> str:
    metric, scored = CHRF(), []
    for line, translation in enumerate(systems[0].translations):
        wanted = [side[line] for side in references if not is_blank(side[line])]
        if wanted and not is_blank(sources[line]):
            scored.append((metric.sentence_score(translation, wanted).score, line, wanted))
    blocks = []
    for score, line, wanted in sorted(scored)[:_WORST_SENTENCES]:
        rows = [("source", sources[line]), *(("reference", text) for text in wanted)]
        rows += [(_label(n, system), system.translations[line]) for n, system in enumerate(systems)]
        shown = ((name, escape(normalize(text)[:_LONGEST_SHOWN])) for name, text in rows)
        cells = "".join(
            f'<tr><th>{name}</th><td dir="auto">{text}</td></tr>' for name, text in shown
        )
        caption = f"<caption>line {line + 1}, chrF {score:.1f}</caption>"
        blocks.append(f'<table class="texts">{caption}{cells}</table>')
    return f"<p>By the chrF of {_label(0, systems[0])}.</p>{''.join(blocks)}"


def _label(number: int, system: System) -> str:
    colour = COLOURS[number % len(COLOURS)]
    return f'<span style="color:{colour}">■</span>&nbsp;<bdi>{escape(system.name)}</bdi>'


def _legend(systems: Sequence[System]) -> str:
    return f"<p>{' &emsp; '.join(_label(*numbered) for numbered in enumerate(systems))}</p>"
