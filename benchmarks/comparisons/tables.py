"""The rows of a comparison's tables."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from benchmarks.comparisons.lab import Output
from tfnmt.evaluation.significance import compare_systems

Row = dict[str, Any]
Tables = dict[str, list[Row]]


def scored_rows(
    outputs: Mapping[str, Output | None], more: Callable[[Output], Row] = lambda _: {}
) -> list[Row]:
    """For each system that has been run: its scores, and the paired bootstrap against the first."""
    present = {name: output for name, output in outputs.items() if output}
    if not present:
        return []
    first = next(iter(present.values()))
    estimates = compare_systems(
        [output.lines for output in present.values()], first.test.references
    )
    return [
        {
            "system": name,
            "BLEU": round(own["bleu"].score, 2),
            "p": own["bleu"].p_value and round(own["bleu"].p_value, 3),
            "chrF": round(own["chrf"].score, 2),
            **more(output),
        }
        for (name, output), own in zip(present.items(), estimates, strict=True)
    ]


def spread(values: Sequence[float]) -> str:
    deviation = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):.2f}{deviation} (n = {len(values)})"


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.1f}%" if whole else ""


def as_markdown(tables: Tables) -> str:
    lines: list[str] = []
    for title, rows in tables.items():
        if rows:
            names = list(dict.fromkeys(name for row in rows for name in row))
            body = [[str(row[n]) if row.get(n) is not None else "" for n in names] for row in rows]
            cells = [names, ["---"] * len(names), *body]
            lines += f"**{title}**\n", *(f"| {' | '.join(row)} |" for row in cells), ""
    return "\n".join(lines)
