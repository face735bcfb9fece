"""Fetching an image from a URL, within limits of time and size."""

import io
import time

from fsspec.callbacks import Callback

from covey.files.web import fetch

# Judgements, which docs/images.md states.
MOST_BYTES = 500 * 10**6
PATIENCE_SECONDS = 10.0
_LEAST_BYTES_PER_SECOND = 20_000


def download(url: str, name: str) -> io.BytesIO:
    """The body at `url`. Errors speak of it as `name`."""
    started, received = time.monotonic(), io.BytesIO()

    def check(stated: int | None, arrived: int) -> None:
        if max(stated or 0, arrived) > MOST_BYTES:
            raise OSError(f"it is over the limit of {MOST_BYTES / 1e6:g} MB")
        if time.monotonic() - started > PATIENCE_SECONDS + arrived / _LEAST_BYTES_PER_SECOND:
            raise TimeoutError

    try:
        options = {"headers": {"User-Agent": "covey"}}
        fetch(url, received, PATIENCE_SECONDS, options, callback=Callback(hooks={"check": check}))
    except OSError as error:
        raise OSError(f"Cannot download {name}: {error}.") from None
    return received
