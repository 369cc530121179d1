"""What a table's heading, or a JSON key, says of the text below it."""

import re

from tfnmt.files.entries import SOURCE, TARGET, Languages
from tfnmt.text.languages import covers, is_code, plain_code

SOURCE_LANGUAGE, TARGET_LANGUAGE, ALTERNATIVE = "source language", "target language", "alternative"

_TEXT = "(string|text|term|sentence|segment|word|phrase)?s?"
_ROLES = {
    SOURCE_LANGUAGE: "(source|src)(lang|language|locale)(code)?",
    TARGET_LANGUAGE: "(target|tgt|trg)(lang|language|locale)(code)?",
    SOURCE: f"(source|src|original|input){_TEXT}|terms?|words?|msgid|from",
    TARGET: f"(target|tgt|trg|translation|translated|output){_TEXT}|msgstr|to",
    ALTERNATIVE: "(alternative|alternate|alt|variant|synonym|otherform)(form|translation)?s?[0-9]*",
}
_ISO_639_1 = frozenset(
    re.findall(
        "..",
        "afamarasazbebgbnbobrbscacscydadedvdzeleneoeseteufafffifofrfygagdglgngugvhahehihrhthuhyiaid"
        "igisitjajvkakkkmknkokskukylalblglnloltlvmgmimkmlmnmrmsmtmynbnenlnnnonyocomorpaplpsptqurmrn"
        "rorurwsasdsesiskslsmsnsosqsrstsusvswtatetgthtitktltntrttugukuruzviwoxhyiyozhzu",
    )
)
_NAMES = dict(
    pair.split("=")
    for pair in re.split(
        r"\s+",
        """arabic=ar bengali=bn bulgarian=bg catalan=ca chinese=zh croatian=hr czech=cs danish=da
        dutch=nl english=en estonian=et finnish=fi french=fr german=de greek=el hebrew=he hindi=hi
        hungarian=hu indonesian=id italian=it japanese=ja korean=ko latvian=lv lithuanian=lt
        malay=ms norwegian=no persian=fa polish=pl portuguese=pt romanian=ro russian=ru serbian=sr
        slovak=sk slovenian=sl spanish=es swahili=sw swedish=sv tamil=ta thai=th turkish=tr
        ukrainian=uk urdu=ur vietnamese=vi deutsch=de englisch=en français=fr anglais=en
        español=es 中文=zh""",
    )
)


def columns_of(headings: list[str], languages: Languages | None) -> dict[str, list[int]]:
    """The places of the headings that name a role or a language."""
    wanted = ",".join(languages).split(",") if languages else []
    columns: dict[str, list[int]] = {}
    for place, heading in enumerate(headings):
        if meaning := _meaning(heading.strip().lower(), wanted):
            columns.setdefault(meaning, []).append(place)
    # "id" and "no" mostly number the rows.
    for code in ("id", "no"):
        if code in columns and len(columns) > 2 and not any(covers(w, code) for w in wanted):
            del columns[code]
    return columns


def _meaning(heading: str, wanted: list[str]) -> str | None:
    if is_code(heading):
        code = plain_code(heading)
        if re.split("[-@]", code)[0] in _ISO_639_1 or any(covers(w, code) for w in wanted):
            return code
    name = re.sub(r"\(.*\)", "", heading).strip()  # as in "Source (en)" or "English (US)"
    letters = re.sub(r"[\s_-]", "", name)
    role = next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, letters)), None)
    return role or _NAMES.get(name)
