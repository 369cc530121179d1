"""The class of each format that is filled in. A format's parser is imported when it is needed."""

import importlib
from typing import Any

from tfnmt.files.documents.formats import ANDROID, PO, XCSTRINGS, XLIFF

# These have one file for each language, so two of them give pairs.
RESOURCES = {
    ANDROID: "resources.android:AndroidStrings",
    "Apple strings": "resources.apple_strings:AppleStrings",
    "ARB": "resources.json_strings:Arb",
    "JSON": "resources.json_strings:NestedJson",
    "YAML": "resources.yaml_strings:NestedYaml",
    "Java properties": "resources.properties:JavaProperties",
}
DOCUMENTS = {
    PO: "po:PoDocument",
    XLIFF: "xliff:XliffDocument",
    XCSTRINGS: "resources.xcstrings:StringCatalogue",
    **RESOURCES,
    "Markdown": "pages.markdown_page:MarkdownPage",
    "HTML": "pages.html_page:HtmlPage",
    "SRT": "pages.subtitles:Srt",
    "VTT": "pages.subtitles:WebVtt",
}


def document_class(kind: str) -> Any:
    module, name = DOCUMENTS[kind].split(":")
    return getattr(importlib.import_module(f"{__package__}.{module}"), name)
