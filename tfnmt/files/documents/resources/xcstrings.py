"""Xcode's string catalogues, which hold every language in one file."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any, Self

from tfnmt.errors import UserError
from tfnmt.files.documents.document import Counts, Translate, spelt_code
from tfnmt.files.documents.passage import Passage, joined
from tfnmt.files.documents.resources.json_strings import loaded_json
from tfnmt.files.documents.resources.plurals import plural_sources
from tfnmt.files.documents.resources.values import translated_values, value_runs
from tfnmt.files.documents.review import MACHINE, Record, Review, Reviewed
from tfnmt.files.documents.text_file import TextFile, check_depth
from tfnmt.files.gettext import MAX_CATALOGUE_BYTES
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import plain_code

NEEDS_REVIEW = "needs_review"
_UNIT = "stringUnit"
Tree = dict[str, Any]


class StringCatalogue(Reviewed):
    def __init__(self, content: bytes, name: str, encoding: Encoding = None) -> None:
        self.name, self.review = name, Review()
        self._file = TextFile(content, name, encoding, limit=MAX_CATALOGUE_BYTES)
        self._root = root = loaded_json(self._file.text, name)
        if not (isinstance(root, dict) and isinstance(root.get("sourceLanguage"), str)):
            raise UserError(f"{name} is not a string catalogue: it has no sourceLanguage")
        self.source_language: str = root["sourceLanguage"]
        self._check(root.setdefault("strings", {}), "strings")
        for entry in root["strings"].values():
            self._check(entry.get("localizations", {}), "localizations")

    def entries(self) -> Iterator[tuple[str, Tree, Tree]]:
        """The key, the source and the localizations of each that is to be translated."""
        for key, entry in self._root["strings"].items():
            if entry.get("shouldTranslate", True) and entry.get("extractionState") != "stale":
                localizations = entry.get("localizations", {})
                source = localizations.get(self.source_language) or {_UNIT: {"value": key}}
                yield key, source, localizations

    def merge(self, earlier: Self) -> None:
        for key, old in earlier._root["strings"].items():
            entry = self._root["strings"].setdefault(key, old)
            for code, kept in old.get("localizations", {}).items():
                own = entry.get("localizations", {}).get(code)
                is_outranked = own and _is_confirmed(own) and not _is_confirmed(kept)
                if code != self.source_language and not is_outranked:
                    _put(entry, "localizations", code, kept)

    def languages(self) -> list[str]:
        return [""]

    def fill(self, declared: str, language: str | None, translate: Translate) -> Counts:
        if not language or language == plain_code(self.source_language):
            raise UserError(f"{self.name} holds every language; give the one to add with --to")
        codes = (code for _, _, localizations in self.entries() for code in localizations)
        code = next((c for c in codes if plain_code(c) == language), spelt_code(language, "-"))
        missing: list[tuple[str, str, Tree]] = []
        targets = {}
        for key, source, localizations in self.entries():
            targets[key] = target = copy.deepcopy(localizations.get(code, {}))
            for path, text, holder in _units(source, target, f"{code}/{key}", language):
                unit = holder.get(_UNIT, {})
                value = unit.get("value", "")
                if value and not (value == text and unit.get("state") == "new"):
                    self.review.update([record := self.review.kept(path, text, value)])
                    if record.source_is_now is not None:
                        unit["state"] = NEEDS_REVIEW
                elif text.strip():
                    missing.append((path, text, holder))
        values = [Passage(0, 0, value_runs(m[1]), lambda r: joined(r, str)) for m in missing]
        translations = translated_values([value.text for value in values], language, translate)
        failed = 0
        for (path, text, holder), value, new in zip(missing, values, translations, strict=True):
            written = new and value.written(new, text, {})
            holder[_UNIT] = {"state": NEEDS_REVIEW if written else "new", "value": written or text}
            self.review.update([Record(path, MACHINE, text, written)] if written else [])
            failed += not written
        for key, target in targets.items():
            if target:
                _put(self._root["strings"][key], "localizations", code, target)
        return Counts(len(missing) - failed, failed)

    def content(self) -> bytes:
        """Laid out as Xcode does it."""
        text = json.dumps(self._root, ensure_ascii=False, indent=2, separators=(",", " : "))
        text = re.sub(r"(?m)^( *)(.*)\{\}(,?)$", r"\1\2{\n\n\1}\3", text)
        self._file.text = text + "\n" * self._file.text.endswith("\n")
        return self._file.content()

    def _check(self, tree: Any, name: str, depth: int = 0) -> None:
        """That it holds objects by name, and that they have the shape of localizations."""
        check_depth(depth, self.name)
        if not isinstance(tree, dict) or not all(isinstance(each, dict) for each in tree.values()):
            raise UserError(f"{self.name} is not a string catalogue: its {name} are no objects")
        for each in tree.values():
            unit = each.get(_UNIT, {})
            if not (isinstance(unit, dict) and isinstance(unit.get("value", ""), str)):
                raise UserError(f"{self.name} is not a string catalogue: a {_UNIT} has no text")
            if "substitutions" in each:
                self._check(each["substitutions"], "substitutions", depth + 1)
            if "variations" in each:
                self._check(each["variations"], "variations", depth + 1)
                for forms in each["variations"].values():
                    self._check(forms, "variations", depth + 1)


def string_units(tree: Tree, path: str = "") -> Iterator[tuple[str, Tree]]:
    """Those of one localization, by their paths."""
    if _UNIT in tree:
        yield path, tree[_UNIT]
    for name, forms in [*tree.get("variations", {}).items(), ("", tree.get("substitutions", {}))]:
        for form, below in forms.items():
            yield from string_units(below, f"{path}/{name}/{form}")


def _is_confirmed(tree: Tree) -> bool:
    return all(unit.get("state") == "translated" for _, unit in string_units(tree))


def _units(source: Tree, target: Tree, path: str, language: str) -> Iterator[tuple[str, str, Tree]]:
    """Gives `target` the source's shape, and yields each text with the holder of its unit."""
    if target.get(_UNIT, {}).get("value") and target[_UNIT].get("state") != "new":
        if "variations" in source or ("substitutions" in source) != ("substitutions" in target):
            return  # Its translator has chosen another shape.
    elif "variations" in source:
        target.pop(_UNIT, None)
    if _UNIT in source and "variations" not in target:
        yield path, source[_UNIT].get("value", ""), target
    for name, below in source.get("substitutions", {}).items():
        fields = {key: value for key, value in below.items() if key != "variations"}
        if name not in target.get("substitutions", {}):
            _put(target, "substitutions", name, fields)
        yield from _units(below, target["substitutions"][name], f"{path}/{name}", language)
    for kind, forms in source.get("variations", {}).items():
        if target.get("variations", {kind: {}}).keys() != {kind}:
            continue
        texts = {form: below.get(_UNIT, {}).get("value", "") for form, below in forms.items()}
        variations = target.setdefault("variations", {})
        for form, own in plural_sources(texts, language if kind == "plural" else None).items():
            _put(variations, kind, form, variations.get(kind, {}).get(form, {}))
            yield from _units(forms[own], variations[kind][form], f"{path}/{form}", language)


def _put(tree: Tree, name: str, key: str, value: Tree) -> None:
    """Xcode keeps languages and forms in alphabetical order."""
    tree[name] = dict(sorted({**tree.get(name, {}), key: value}.items()))
