"""Putting users' text on a terminal."""

import unicodedata


def plain(text: str) -> str:
    """Spell out control characters, which could move the cursor or reorder the line."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cf", "Cs") else c for c in text
    )
