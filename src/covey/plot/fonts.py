"""Fonts for the characters that Matplotlib's own lacks, such as Japanese ones."""

import functools
import warnings

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def _has(path: str, character: str) -> bool:
    try:
        return bool(font_manager.get_font(path).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # removed since Matplotlib listed it, or unreadable
        return False


@functools.cache
def _family_with(character: str) -> str | None:
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name))
    # A last-resort font claims every character, and draws a box for it.
    real = (font for font in fonts if "lastresort" not in font.name.replace(" ", "").lower())
    return next((font.name for font in real if _has(font.fname, character)), None)


def add_fallback_fonts(figure: Figure) -> None:
    """Warns if no installed font has some character."""
    lacking: set[str] = set()
    for text in figure.findobj(Text):
        if text.get_text().isascii():
            continue
        usual = font_manager.findfont(text.get_fontproperties())
        families = {c: _family_with(c) for c in text.get_text() if c > "~" and not _has(usual, c)}
        lacking |= {character for character, family in families.items() if not family}
        others = sorted({family for family in families.values() if family})
        text.set_fontfamily([*text.get_fontfamily(), *others])
    if lacking:
        warnings.warn(
            f"Matplotlib knows no font with {''.join(sorted(lacking)[:10])}, so the picture has "
            "boxes in their place. Write an SVG, which uses its reader's fonts.",
            stacklevel=2,
        )
