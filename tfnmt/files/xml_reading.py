"""Streams XML in bounded memory. No DTD and no external entity is ever loaded."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any, TypeAlias

from lxml import etree

from tfnmt.errors import UserError
from tfnmt.files.entries import Opened
from tfnmt.text.languages import plain_code

Element: TypeAlias = Any
SAFE_PARSING: dict[str, Any] = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
}
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def stream_elements(file: Opened, names: Collection[str]) -> Iterator[Element]:
    """Each whole element of these names, with its ancestors. It is gone once the next is read."""
    with xml_errors(file.name):
        tags = [f"{{*}}{name}" for name in names]
        for _, element in etree.iterparse(file.stream, tag=tags, **SAFE_PARSING):
            yield element
            element.clear()
            for done in (element, *element.iterancestors()):
                while done.getparent() is not None and done.getprevious() is not None:
                    del done.getparent()[0]


@contextlib.contextmanager
def xml_errors(name: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        reason = " ".join(error.msg.split())
        raise UserError(f"{name} is not well-formed XML: {reason}") from None


def name_of(element: Element) -> str:
    """Without its namespace; empty for a comment and the like."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def child(element: Element, name: str) -> Element | None:
    return element.find(f"{{*}}{name}")


def language_of(element: Element) -> str:
    return plain_code(element.get(_XML_LANG) or element.get("lang") or "")


def inherited(element: Element, *attributes: str) -> str:
    """The nearest value of any of the attributes, on the element or above it."""
    values = (at.get(name) for at in (element, *element.iterancestors()) for name in attributes)
    return next(filter(None, values), "")
