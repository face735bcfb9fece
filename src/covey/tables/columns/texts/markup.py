"""Reading a text that is written in HTML as a browser would show it."""

import html

import polars as pl

_NAME = r"[a-z][a-z0-9:-]*"
# A text may speak of a <div> or a List<String>. It is HTML only if it has one of these as well.
_SIGN_OF_HTML = "(?i)" + "|".join(
    [
        rf"</{_NAME}\s*>",  # a closing tag
        rf"<{_NAME}\s*/>",
        rf"<{_NAME}\s[^<>]*\w=[^<>]*>",  # a tag with an attribute
        r"<(?:br|hr|li|p)>",  # tags that are often left open
        r"<!(?:--|doctype)",
    ]
)
_ATTRIBUTES = r"""(?:=\s*"[^"]*"|=\s*'[^']*'|[^<>])*"""
_MARKUP = "(?is)" + "|".join(
    [
        r"<!--.*?-->",
        *(rf"<{name}\b.*?</{name}\s*>" for name in ("script", "style")),
        rf"</?{_NAME}(?:\s{_ATTRIBUTES})?/?>",
        r"<[!?][^<>]*>",  # a declaration
        rf"""<{_NAME}\s+{_NAME}=["'][^<>]*$""",  # a tag in which the export cut the text off
    ]
)
_ENTITY = r"&#?[0-9A-Za-z]{1,32};"


def _decode_once(texts: pl.Series) -> pl.Series:
    is_html = texts.str.contains(_SIGN_OF_HTML)
    shown = texts.str.replace_all(_MARKUP, " ").zip_with(is_html, texts)
    entities = shown.str.extract_all(_ENTITY).explode().drop_nulls().unique().to_list()
    if not entities:
        return shown
    return shown.str.replace_many(entities, list(map(html.unescape, entities)))


def without_markup(texts: pl.Series) -> pl.Series:
    """Return the texts without tags, comments, scripts and styles, and with entities decoded."""
    marked = texts.str.contains("[<&]").arg_true()
    if not len(marked):
        return texts
    # Feeds and exports often escape their HTML, so the first pass may bring tags to light.
    shown = _decode_once(_decode_once(texts.gather(marked)))
    return texts.clone().scatter(marked, shown)
