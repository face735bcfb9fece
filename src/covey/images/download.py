"""Fetching an image from a URL, within limits of time and size."""

import base64
import http.client
import io
import string
import time
import urllib.error
import urllib.request
from urllib.parse import quote, unquote, urlsplit

# Judgements, which docs/images.md states.
MOST_BYTES = 500 * 10**6
PATIENCE_SECONDS = 10.0
_LEAST_BYTES_PER_SECOND = 20_000


def _request(url: str) -> urllib.request.Request:
    parts = urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    path, query = (quote(part, string.punctuation) for part in (parts.path, parts.query))
    request = urllib.request.Request(
        parts._replace(netloc=host, path=path, query=query).geturl(),
        headers={"User-Agent": "covey"},
    )
    if user:  # Not passed on by a redirect, which may lead to another host.
        token = base64.b64encode(unquote(user).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def _receive(response: http.client.HTTPResponse, started: float) -> io.BytesIO:
    received = io.BytesIO()
    while received.tell() + (response.length or 0) <= MOST_BYTES:
        if not received.write(response.read1(2**20)):
            if response.length:
                raise http.client.IncompleteRead(b"")
            return received
        earned = received.tell() / _LEAST_BYTES_PER_SECOND
        if time.monotonic() - started > PATIENCE_SECONDS + earned:
            raise TimeoutError
    raise OSError(f"it is over the limit of {MOST_BYTES / 1e6:g} MB")


def download(url: str, name: str) -> io.BytesIO:
    """The body at `url`. Errors speak of it as `name`, and repeat nothing that the server said."""
    started = time.monotonic()
    try:
        with urllib.request.urlopen(_request(url), timeout=PATIENCE_SECONDS) as response:
            return _receive(response, started)
    except urllib.error.HTTPError as error:
        error.close()
        reason = f"the server answered {error.code} {http.client.responses.get(error.code, '')}"
    except (ValueError, http.client.InvalidURL):
        reason = "it is not a valid URL"
    except http.client.HTTPException:
        reason = "the answer was cut short or garbled"
    except OSError as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        slow = isinstance(cause, TimeoutError)
        reason = "the server is too slow" if slow else getattr(cause, "strerror", "") or str(cause)
    raise OSError(f"Cannot download {name}: {reason.strip()}.")
