"""CSV cells that a spreadsheet reads as text, whichever separator it is set to."""

import re

_NOT_TEXT = re.compile(r"\s*[=+\-@]|[\t\r]|[\d.][\d\s.,:/%e+-]*$|(true|false)$", re.IGNORECASE)
_SEPARATOR_BEFORE_FORMULA = re.compile(r'[,;|\t\r\n](?=[\s"]*[=+\-@])')


def escape_first_cell(text: str) -> str:
    """Prefix an apostrophe to a formula, number or date. The cell must be quoted and start its row."""
    return f"'{text}" if _NOT_TEXT.match(text) else text


def escape_cell(text: str) -> str:
    """The same for any column. Under another separator its quotes are ignored, so its parts are escaped."""
    return escape_first_cell(_SEPARATOR_BEFORE_FORMULA.sub(r"\g<0>'", text))


def quote_cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
