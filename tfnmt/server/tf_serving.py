"""TF Serving's REST API, with the signatures of an exported SavedModel."""

import base64
import functools
from collections.abc import Sequence
from typing import Any

from aiohttp import web

from tfnmt.errors import UserError
from tfnmt.runtime.graph.engine import BEST_SIGNATURE, GLOSSARY_SIGNATURE, N_BEST_SIGNATURE
from tfnmt.runtime.translation import NO_SCORE, Translation
from tfnmt.search.options import MAX_BEAM
from tfnmt.server import limits
from tfnmt.server.batching import Settings
from tfnmt.server.pairs import LONGEST_CODE, LanguagePair
from tfnmt.server.service import Service, answer
from tfnmt.text.languages import matching
from tfnmt.text.lines import MAX_LINE_CHARACTERS
from tfnmt.text.normalize import normalize
from tfnmt.text.rules.glossary import Glossary

_VERSION = "1"
_INTEGERS = ("beam", "n_best")
_TYPES = {"score": "DT_FLOAT"} | dict.fromkeys(_INTEGERS, "DT_INT32")
_OUTPUTS = ("translation", "score", "error")

Row = dict[str, Any]  # one text's inputs
Model = Sequence[LanguagePair]


class TfServing:
    def __init__(self, service: Service) -> None:
        self._service = service

    def routes(self) -> list[web.RouteDef]:
        paths = "/v1/models/{model:[^/:]+}", "/v1/models/{model:[^/:]+}/versions/{version:[^/:]+}"
        return [
            route
            for path in paths
            for route in (
                web.get(path, self.status),
                web.get(f"{path}/metadata", self.metadata),
                web.post(f"{path}:predict", self.predict),
            )
        ]

    async def status(self, request: web.Request) -> web.Response:
        self._model(request)
        status = {"error_code": "OK", "error_message": ""}
        versions = [{"version": _VERSION, "state": "AVAILABLE", "status": status}]
        return answer({"model_version_status": versions})

    async def metadata(self, request: web.Request) -> web.Response:
        model = self._model(request)
        signatures = {
            name: {
                "inputs": {key: _tensor(key, 1) for key in inputs},
                "outputs": {
                    key: _tensor(key, 1 if name == BEST_SIGNATURE or key == "error" else 2)
                    for key in _OUTPUTS
                },
                "method_name": "tensorflow/serving/predict",
            }
            for name, inputs in _signatures(model).items()
        }
        spec = {"name": model[0].model, "signature_name": "", "version": _VERSION}
        metadata = {"signature_def": {"signature_def": signatures}}
        return answer({"model_spec": spec, "metadata": metadata})

    async def predict(self, request: web.Request) -> web.Response:
        model = self._model(request)
        body = await self._service.fields(request, takes_form=False)
        signature = str(body.get("signature_name") or BEST_SIGNATURE)
        if not (inputs := _signatures(model).get(signature)):
            raise UserError(f"signature_name must be one of {', '.join(_signatures(model))}")
        plan = functools.partial(_plan, body, inputs, model)
        is_quick = signature != GLOSSARY_SIGNATURE
        lines, errors = plan() if is_quick else await self._service.on_thread(request, plan)
        results = iter(await self._service.translate(lines))
        width = max((settings.n_best for settings, _ in lines), default=1)
        rows = []
        for error in errors:
            found = [] if error else next(results).translations
            texts, scores = zip(
                *found, *[Translation("", NO_SCORE)] * (width - len(found)), strict=True
            )
            slots = 0 if signature == BEST_SIGNATURE else slice(None)
            rows.append({"translation": texts[slots], "score": scores[slots], "error": error})
        if "instances" in body:
            return answer({"predictions": rows})
        return answer({"outputs": {name: [row[name] for row in rows] for name in _OUTPUTS}})

    def _model(self, request: web.Request) -> Model:
        pairs, asked = self._service.pairs, request.match_info
        model = [pair for pair in pairs if pair.model == asked["model"]]
        if not model or asked.get("version", _VERSION) != _VERSION:
            names = ", ".join(dict.fromkeys(pair.model for pair in pairs))
            raise limits.Refusal(404, f"Servable not found; there is version {_VERSION} of {names}")
        return model


def _signatures(model: Model) -> dict[str, list[str]]:
    engine = model[0].engine
    text = ["text", "to"] if len(engine.languages) > 1 else ["text"]
    signatures = {BEST_SIGNATURE: text, N_BEST_SIGNATURE: [*text, *_INTEGERS]}
    if engine.takes_glossary:
        signatures[GLOSSARY_SIGNATURE] = [*text, "glossary", *_INTEGERS]
    return signatures


def _tensor(name: str, rank: int) -> dict[str, Any]:
    shape = {"dim": [{"size": "-1", "name": ""}] * rank, "unknown_rank": False}
    return {"dtype": _TYPES.get(name, "DT_STRING"), "tensor_shape": shape, "name": f"{name}:0"}


def _plan(
    body: dict[str, Any], inputs: list[str], model: Model
) -> tuple[list[tuple[Settings, str]], list[str]]:
    """The texts to translate, and every text's error. As in the graph, a text is refused alone."""
    lines, errors = [], []
    glossary_of = functools.cache(_glossary)
    for row in _rows(body, inputs):
        try:
            if len(row["text"]) > MAX_LINE_CHARACTERS:
                raise UserError(f"the text holds more than {MAX_LINE_CHARACTERS:,} characters")
            pair = _pair(model, row["to"]) if "to" in row else model[0]
            settings = Settings(
                pair, row.get("beam", pair.beam), row.get("n_best", 1), pair.glossary
            )
            if not 1 <= settings.n_best <= settings.beam <= MAX_BEAM:
                raise UserError(f"1 <= n_best <= beam <= {MAX_BEAM} must hold")
            if row.get("glossary"):
                shared = pair.glossary.rows_for(row["text"]) if pair.glossary else ""
                settings = settings._replace(glossary=glossary_of(row["glossary"], shared))
            lines.append((settings, row["text"]))
            errors.append("")
        except UserError as error:
            errors.append(str(error))
    return lines, errors


def _rows(body: dict[str, Any], inputs: list[str]) -> list[Row]:
    if ("instances" in body) == ("inputs" in body):
        raise UserError("the request needs either instances or inputs")
    if "inputs" in body:
        columns = _named(body["inputs"], inputs)
        sizes = {len(own) if isinstance(own, list) else None for own in columns.values()}
        if len(sizes) > 1 or None in sizes:
            raise UserError("each input needs a list with one value for each text")
        limits.check_size(len(columns["text"]), limits.MAX_REQUEST_LINES, "texts")
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    elif not (isinstance(rows := body["instances"], list) and rows):
        raise UserError("instances must be a list of one or more")
    limits.check_size(len(rows), limits.MAX_REQUEST_LINES, "texts")
    return [{key: _value(key, own) for key, own in _named(row, inputs).items()} for row in rows]


def _named(given: Any, inputs: list[str]) -> Row:
    """A signature's only input needs no name."""
    named = given if isinstance(given, dict) and set(given) != {"b64"} else {"text": given}
    if set(named) != set(inputs):
        raise UserError(f"this signature's inputs are {', '.join(inputs)}")
    return named


def _value(name: str, value: Any) -> int | str:
    if name not in _INTEGERS and isinstance(value, dict) and set(value) == {"b64"}:
        try:
            return base64.b64decode(value["b64"], validate=True).decode(errors="replace")
        except (TypeError, ValueError):
            raise UserError(f"{name} is not in Base64") from None
    if type(value) is not (int if name in _INTEGERS else str):
        raise UserError(f"each {name} must be {'an integer' if name in _INTEGERS else 'a string'}")
    return value


def _pair(model: Model, to: str) -> LanguagePair:
    codes = [str(pair.target) for pair in model]
    if len(to) > LONGEST_CODE or len(found := matching(to, codes)) != 1:
        raise UserError(f"unknown language in `to`; this model knows {', '.join(codes)}")
    return model[codes.index(found[0])]


def _glossary(own_rows: str, shared_rows: str) -> Glossary:
    """Where a text's own entries and the server's have the same term, its own count."""
    own, shared = Glossary(), Glossary()
    for glossary, rows in (own, own_rows), (shared, shared_rows):
        for row in rows.encode(errors="replace").decode().split("\n"):
            term, *forms = map(normalize, row.split("\t"))
            if term and any(forms):
                glossary.add(term, forms)
    own.forms = shared.forms | own.forms
    return own
