"""Pictures that play one after another: a GIF, a page, or a cell of a notebook."""

import base64
import io
import os
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from covey.files.single_file import claim_file, write_whole

SUFFIXES = (".gif", ".html")
_FRAME_MILLISECONDS, _REST_MILLISECONDS = 500, 2500  # judged by eye


class Animation:
    """It plays by itself in a notebook. `pictures` holds its frames, as Pillow images."""

    def __init__(self, pictures: Sequence[Image.Image]) -> None:
        self.pictures = list(pictures)

    def to_gif(self) -> bytes:
        file, (first, *rest) = io.BytesIO(), self.pictures
        durations = [_FRAME_MILLISECONDS] * len(rest) + [_REST_MILLISECONDS]
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        return file.getvalue()

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.to_gif()).decode()
        return f'<img alt="The steps of a fit" src="data:image/gif;base64,{data}">'

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .gif, or a .html page that needs no other file."""
        target = Path(path)
        claim_file(target, SUFFIXES)
        if target.suffix.lower() == ".gif":
            write_whole(target, self.to_gif())
        else:
            page = f"<!doctype html>\n<title>The steps of a fit</title>\n{self._repr_html_()}\n"
            write_whole(target, page.encode())
