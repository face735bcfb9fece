"""covey quantize"""

import json
import math
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from covey.cli import options as shared
from covey.cli.signatures import with_flags
from covey.errors import InputError
from covey.tables.render.terminal.escaping import plain
from covey.wording import counted

if TYPE_CHECKING:
    from covey.images.quantized import Quantized

_MOST_ON_A_SHEET = 36  # pictures; a judgement of what can be compared by eye


def _counts(text: str) -> range:
    if not (found := re.fullmatch(r"\s*(\d{1,9})(?:\.\.(\d{1,9}))?\s*", text)):
        raise InputError(f"-k takes a number such as 16, or a range such as 4..12, not {text!r}.")
    counts = range(int(found[1]), int(found[2] or found[1]) + 1)
    if len(counts) > _MOST_ON_A_SHEET:
        raise InputError(
            f"A sheet holds at most {_MOST_ON_A_SHEET} pictures. Give a shorter range."
        )
    return counts


def _facts(result: "Quantized") -> dict[str, Any]:
    return {
        "colours": len(result.palette),
        "psnr": result.psnr if result.psnr < math.inf else None,
        "sse": result.sse,
        "palette": result.hex,
        "shares": result.shares.tolist(),
    }


def _lines(facts: dict[str, Any], with_palette: bool) -> list[str]:
    quality = "exact" if facts["psnr"] is None else f"PSNR {facts['psnr']:.2f} dB"
    entries = zip(facts["palette"], facts["shares"], strict=True) if with_palette else ()
    return [
        f"{counted(facts['colours'], 'colour')}, {quality}",
        *(f"  {code} {share:7.2%}" for code, share in entries),
    ]


@with_flags(["seed"])
def quantize(
    image: Annotated[str, Argument(help="A file or an http(s) URL.", show_default=False)],
    k: Annotated[
        str | None,
        Option(
            "-k", metavar="N|A..B", help="Colours: 16 by default. A range gives a contact sheet."
        ),
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="Write a .png or .gif here.")
    ] = None,
    method: Annotated[
        Literal["k-means", "mean-shift"], Option(help="mean-shift finds the number of colours.")
    ] = "k-means",
    space: Annotated[
        Literal["rgb", "oklab"], Option(help="Where colours are compared. oklab is perceptual.")
    ] = "rgb",
    dither: Annotated[bool, Option("--dither", help="Mix the colours, to hide bands.")] = False,
    bandwidth: Annotated[
        float | None, Option(help="For mean-shift: colours about this close become one.")
    ] = None,
    palette: Annotated[
        bool, Option("--palette", help="Print each colour and its share, as without --out.")
    ] = False,
    as_json: shared.Json = False,
    **options: Any,
) -> None:
    """Reduce an image to a few colours."""
    counts = None if k is None else _counts(k)
    sheet = k is not None and ".." in k

    from covey.cli.progress import showing_progress
    from covey.files.single_file import claim_file, write_whole
    from covey.images.picture import read_picture
    from covey.images.quantize import QuantizeOptions, quantize_picture
    from covey.images.quantized import SUFFIXES, harden_for_gif

    wanted = QuantizeOptions(counts, method, space, dither, bandwidth, options["seed"])
    if out:
        claim_file(out, (".png",) if sheet else SUFFIXES, [image])
    facts, panels = [], []
    with showing_progress() as progress:
        progress.stage("Reading the image")
        picture = read_picture(image)
        notes = list(picture.notes)
        if out and out.suffix.lower() == ".gif" and harden_for_gif(picture.pixels):
            notes.append("A GIF has no partial transparency, so it was rounded. A PNG keeps it.")
        progress.stage("Choosing the colours")
        for result in quantize_picture(picture, wanted):
            facts.append(_facts(result))
            if out and sheet:
                from covey.plot.contact_sheet import Panel

                panels.append(Panel.of(result))
            elif out:
                result.save(out)
        if out and sheet:
            from covey.plot.canvas import encode, own_settings
            from covey.plot.contact_sheet import draw_contact_sheet

            with own_settings():
                write_whole(out, encode(draw_contact_sheet(picture.pixels, panels), "png"))

    if as_json:
        height, width = picture.pixels.shape[:2]
        about = {"width": width, "height": height, "notes": notes, "written": out and str(out)}
        print(json.dumps(({"results": facts} if sheet else facts[0]) | about))
        return
    for each in facts:
        print(*_lines(each, palette or not (out or sheet)), sep="\n")
    print(plain(f"Wrote {out}") if out else "Add --out FILE.png to save the picture.")
    for note in notes:
        print(note, file=sys.stderr)
