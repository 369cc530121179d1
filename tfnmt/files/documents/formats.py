"""Names the format of a file that is not plain text, from its name and its first bytes."""

import contextlib
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import webencodings

from tfnmt.errors import UserError
from tfnmt.text.encodings import Encoding, encodings_of
from tfnmt.text.lines import GZIP_MAGIC

HEAD_BYTES = 1 << 16
PO, XLIFF, TSV, BINARY = "PO", "XLIFF", "TSV", "binary data"
ANDROID, XCSTRINGS = "Android strings", "an Xcode string catalogue"

_BINARY_ENDINGS = ("doc", "docx", "epub", "odp", "ods", "odt", "pdf", "pptx", "xls", "xlsx")
# No ending here is a usual code of a language, as in test.pl, test.ts or devtest.arb.
_ENDINGS = {
    PO: "po pot",
    XLIFF: "xlf xliff sdlxliff mqxliff mxliff",
    TSV: "tsv",
    "HTML": "html htm xhtml",
    "Markdown": "md markdown",
    "MDX": "mdx",
    "reStructuredText": "rst",
    "LaTeX": "tex",
    "YAML": "yaml yml",
    "JSON Lines": "jsonl ndjson",
    "Java properties": "properties",
    "Apple strings": "strings",
    "an Apple stringsdict": "stringsdict",
    XCSTRINGS: "xcstrings",
    "Fluent": "ftl",
    "source code": "py js php java cpp css gin ipynb",
    **{
        ending.upper(): ending
        for ending in (
            *(
                "csv",
                "ini",
                "json",
                "resx",
                "rtf",
                "srt",
                "svg",
                "tbx",
                "tmx",
                "toml",
                "vtt",
                "xml",
            ),
            *_BINARY_ENDINGS,
        )
    },
}
_BY_ENDING = {f".{end}": name for name, endings in _ENDINGS.items() for end in endings.split()}
_SIGNATURES = {
    "PDF": rb"%PDF-\d",
    "a ZIP archive or an office document": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "an archive": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ][0 ]",
    "MO": rb"\xde\x12\x04\x95|\x95\x04\x12\xde",
    "a TFLite model": rb"..\0\0TFL3",
}
_PROLOG = r"(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>[]*(?:\[[^\]]*\]\s*)?>|\s)*+"
_XLIFF_ROOT = r"<(?:\w+:)?xliff(?:\s+(?:xmlns|version|srcLang)|\s*$)"
_PO_KEYWORD = r'(?:msgid|msgctxt)\s*"'
_STARTS = {
    PO: rf"(?:#[^\r\n]*+|\s)*+{_PO_KEYWORD}",
    XLIFF: _PROLOG + _XLIFF_ROOT,
    ANDROID: rf"{_PROLOG}<resources[\s/>]",
    XCSTRINGS: r'\{\s*"sourceLanguage"\s*:\s*"[\w-]+",\s*"strings"',
    "TMX": rf"{_PROLOG}<tmx\s",
    "HTML": r"(?i:<!DOCTYPE html|<html[^<>]*>\s*<(?:head|body))",
    "XML": r"<\?xml\s",
    "SRT": r"\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->",
    "VTT": r"WEBVTT\s",
    "SubStation subtitles": r"\[Script Info\]",
    "RTF": r"\{\\rtf\d",
    "YAML": r"%YAML \d|(?:---\s+)?[\w-]+:[ \r]*\n +[\w-]+:\s",
    "Apple strings": r'(?:/\*.*?\*/|//[^\n]*|\s)*+"[^"\n]*" *= *"[^\n]*";',
}
_JSON_START = re.compile(r'[\[\s]*+\{\s*"(?:[^"\\\n]|\\.)*+"\s*:|\[\s*"[^\n]*",\s*"')
_DOCUMENT_LINE = re.compile(rf'\s*(?:{_PO_KEYWORD}.*"\s*$|(?:<\?xml[^>]*>)?{_XLIFF_ROOT})')


def format_by_name(name: str) -> str | None:
    return _BY_ENDING.get(PurePath(name.lower().removesuffix(".gz")).suffix)


def format_of(name: str, head: bytes, encoding: Encoding = None) -> str | None:
    """None for plain text. `head` is the file's start, which may be gzipped."""
    by_name = format_by_name(name)
    if by_name and by_name != "XML":
        return by_name
    if head.startswith(GZIP_MAGIC):
        with contextlib.suppress(zlib.error):  # Its reader says that it is damaged.
            head = zlib.decompressobj(wbits=31).decompress(head, HEAD_BYTES)
    for found, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return found
    own, general = encodings_of(name, encoding)
    text = _decoded(head, own or (general if b"\0" in head else None)).lstrip()
    # UTF-16 without its mark has NULs too, but not three in a row, and is mostly valid UTF-8.
    if "\0\0\0" in text or ("\0" in text and text.count("\ufffd") > len(text) / 3):
        return BINARY
    for found, start in _STARTS.items():
        if re.match(start, text, re.DOTALL):
            return found
    if name.lower().removesuffix(".gz").endswith(".arb") and re.match(r'\{\s*["}]', text):
        return "ARB"
    if _is_json(text):
        return "JSON"
    return "XML" if _is_xml(text, len(head) < HEAD_BYTES) else by_name


def is_binary(kind: str) -> bool:
    return kind == BINARY or kind in _SIGNATURES or kind.lower() in _BINARY_ENDINGS


def without_documents(lines: Iterable[str], name: str) -> Iterator[str]:
    """Stops at a PO or XLIFF file that a pipe gave too slowly for `format_of` to know it."""
    is_start = True
    for line in lines:
        if is_start and _DOCUMENT_LINE.match(line):
            raise UserError(f"{name} is a PO or XLIFF file; save it, and name it with --input")
        is_start = is_start and bool(re.match(r"\s*(?:#|<[?!]|$)", line))
        yield line


def _decoded(head: bytes, encoding: str | None) -> str:
    with contextlib.suppress(LookupError, ValueError):  # Its reader says that it is unknown.
        if encoding and not head.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
            return head.decode(encoding, "replace")
    return webencodings.decode(head, "utf-8")[0]


def _is_json(text: str) -> bool:
    if not _JSON_START.match(text):
        return False
    try:
        _, end = json.JSONDecoder().raw_decode(text)
    except RecursionError:
        return True
    except json.JSONDecodeError as error:
        # It goes on past the head, unless it is text that breaks off in its first line.
        return error.lineno > 1 or "\n" not in text
    return text[end:].lstrip()[:1] in ("", "{", "[")


def _is_xml(text: str, is_whole: bool) -> bool:
    """Whether one element holds all the lines, and nothing but other elements."""
    if not text.startswith("<") or text.strip().count("\n") < 2:
        return False
    from lxml import etree

    from tfnmt.files.xml_reading import SAFE_PARSING

    parser = etree.XMLPullParser(["start"], **SAFE_PARSING)
    try:
        parser.feed(text)
        if is_whole:
            parser.close()
    except etree.XMLSyntaxError:
        return False
    root = next((element for _, element in parser.read_events()), None)
    return root is not None and len(root) > 0 and not "".join(root.xpath("text()")).strip()
