"""Users' text, made safe to show."""

import unicodedata
from typing import Any


def printable(text: Any) -> str:
    """`text` on one line, with control characters spelled out."""
    return "".join(c if unicodedata.category(c) not in ("Cc", "Cs") else ascii(c)[1:-1] for c in str(text))
