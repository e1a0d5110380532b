"""Numbers as spreadsheets write them: with a decimal point or comma, and perhaps grouped."""

import re
from decimal import Decimal

MARKS = (".", ",")

_LONGEST = 40
# Spaces of every width and apostrophes only ever group digits.
_SPACER = re.compile(r"[\s'\u2019]")
_FORMS = {
    mark: re.compile(
        rf"""[-+]?
        (?= \{mark}? [0-9] )
        (?: [0-9]* | [1-9][0-9]{{0,2}} (?: [{other}\ ][0-9]{{3}} )+ )
        (?: \{mark} [0-9]* )?
        (?: [eE] [-+]? [0-9]{{1,3}} )?""",
        re.VERBOSE,
    )
    for mark, other in (MARKS, MARKS[::-1])
}


def readings(text: str) -> dict[str, Decimal]:
    """The value under each decimal mark that makes the text a number: 1,234 has two."""
    if len(text) > _LONGEST:
        return {}
    text = _SPACER.sub(" ", text).replace("\N{MINUS SIGN}", "-")
    return {
        mark: Decimal(text.replace(other, "").replace(" ", "").replace(mark, "."))
        for mark, other in (MARKS, MARKS[::-1])
        if _FORMS[mark].fullmatch(text)
    }
