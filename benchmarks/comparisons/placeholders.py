"""Whether holding placeholders back keeps them, and what it does to BLEU, on software messages."""

import re
from collections import Counter

from benchmarks.comparisons.lab import Lab, Output
from benchmarks.comparisons.standard_runs import SOFTWARE, software_run
from benchmarks.comparisons.tables import Row, Tables, percent, scored_rows

# Not the product's own pattern, which would agree with the product whatever it did.
PLACEHOLDER = re.compile(
    r"%(?:\d+\$|\(\w+\))?[-+#0]*[\d*]*(?:\.[\d*]+)?[hlzjt]*[A-Za-z%]|\{\w*\}|</?[A-Za-z]+>|https?://[\w./~-]*\w",
    re.ASCII,
)
_AS_TEXT = ["Prepare.mask_placeholders = False", "Annotation.placeholder_share = 0.0"]


def compare(lab: Lab) -> Tables:
    test = lab.test_set(SOFTWARE, ("zh", "vi"))
    as_text = software_run(lab, "as_text", ["transformer"], bindings=_AS_TEXT)
    outputs = {
        "as text": lab.translate(as_text, test, split_sentences=False, restore_capitals=False),
        "held back": lab.translate(software_run(lab, "transformer", ["transformer"]), test),
    }
    return {SOFTWARE: scored_rows(outputs, _kept)}


def _kept(output: Output) -> Row:
    pairs = [
        [Counter(PLACEHOLDER.findall(text)) for text in pair]
        for pair in zip(output.test.sources, output.lines, strict=True)
    ]
    having = [source == translation for source, translation in pairs if source]
    return {
        "lines with exactly their placeholders": percent(sum(a == b for a, b in pairs), len(pairs)),
        f"of the {len(having)} that have any": percent(sum(having), len(having)),
    }
