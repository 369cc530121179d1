"""Writes a static page that translates in the browser. docs/web.md describes it. No TensorFlow."""

import hashlib
import json
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from export.javascript_patterns import javascript_pattern, javascript_rewrite
from export.patterns import client_patterns
from tfnmt.runtime.backends.tflite_model import TfliteModel
from tfnmt.text.markers import DERIVED, UNSEEN
from tfnmt.text.rules import capitals, names
from tfnmt.text.rules.line_rules import LineRules

MODEL_FILE = "model.tflite"
_SETTINGS_FILE = "settings.json"
_NEVER = "$a"  # a pattern that matches nothing


def write_page(folder: Path, runtime_files: Mapping[str, bytes]) -> None:
    """Around the MODEL_FILE that the folder holds."""
    for file in resources.files("export").joinpath("web_page").iterdir():
        (folder / file.name).write_bytes(file.read_bytes())
    (folder / "litert").mkdir()
    for name, content in runtime_files.items():
        (folder / "litert" / name).write_bytes(content)
    files = _files_in(folder)
    settings = {
        **_text_settings(TfliteModel(folder / MODEL_FILE)),
        "sizes": {name: path.stat().st_size for name, path in files.items()},
        "checksums": {name: _checksum(path) for name, path in files.items()},
    }
    (folder / _SETTINGS_FILE).write_text(json.dumps(settings) + "\n")


def users_files(folder: Path) -> list[str]:
    """What stands in a folder, and is not as `write_page` left it."""
    try:
        written = dict(json.loads((folder / _SETTINGS_FILE).read_bytes())["checksums"])
    except (OSError, ValueError, KeyError, TypeError):
        return sorted(path.name for path in folder.iterdir()) if folder.exists() else []
    return [
        name
        for name, path in _files_in(folder).items()
        if name != _SETTINGS_FILE
        and not (name in written and path.is_file() and _checksum(path) == written[name])
    ]


def _text_settings(model: TfliteModel) -> dict[str, Any]:
    """What web_page/translator.js runs: the file's patterns, and those for capitals and names."""
    profile, languages = model.profile, model.metadata.languages
    shipped, rules = client_patterns(profile, model.options), LineRules(profile)
    patterns = shipped["patterns"] | {
        "shouting": capitals.SHOUTING if model.options.restore_capitals else _NEVER,
        "not_capitals": capitals.NOT_CAPITALS,
        "up_to_first_letter": capitals.UP_TO_FIRST_LETTER,
    }
    rewrites = shipped["rewrites"] | {"before_lower": capitals.before_lower(profile.dotless_source)}
    lexicon = None
    if rules.names and model.options.protect_placeholders:
        patterns |= {
            "capitalised": names.CAPITALISED,
            "name_shape": f"^{names.NAME_SHAPE}$",
            "running_text": names.RUNNING_TEXT,
        }
        rewrites |= {
            "stemming": rules.names.stemming,
            "names_in_text": rules.names.in_text + rules.joining_names,
            "names_in_heading": rules.names.in_heading + rules.joining_names,
        }
        lexicon = _lexicon_settings(rules.names)
    return {
        "languages": languages,
        "dotless_languages": [to or "" for to in languages or [None] if rules.is_dotless(to)],
        "patterns": {name: javascript_pattern(pattern) for name, pattern in patterns.items()},
        "rewrites": {name: [*map(javascript_rewrite, steps)] for name, steps in rewrites.items()},
        "folds": shipped["folds"],
        "lexicon": lexicon,
    }


def _lexicon_settings(rules: names.NameRules) -> dict[str, Any]:
    return {
        "kinds": [*rules.kinds.items()],
        "stems": [*rules.stems.items()],
        "ngrams": sorted(rules.ngrams),
        "size": names.NGRAM,
        "least": rules.least_ngrams,
        "marks": [DERIVED, UNSEEN],
    }


def _files_in(folder: Path) -> dict[str, Path]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
