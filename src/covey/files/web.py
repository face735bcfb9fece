"""Fetching a file over HTTP."""

import asyncio
import email.utils
import functools
import http.client
import string
import time
from collections.abc import Mapping
from typing import IO, Any
from urllib.parse import quote

import aiohttp
import fsspec
import yarl

_HEADER_BYTES = 2**16  # the longest header that Python's own client accepts
_WITH_CONTENT = (200, 203, 206)
_BUSY = (429, 503)
_RETRIES, _USUAL_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 2, 1, 60  # judgements


def _escaped(url: str) -> str:
    """Escape spaces and accents. A signed URL is valid only if all else stays as it was given."""
    return quote(url, string.punctuation, errors="surrogateescape")


def _seconds_to_wait(response: aiohttp.ClientResponse) -> float:
    """Read Retry-After, which is a number of seconds or a date."""
    stated = response.headers.get("Retry-After", "")
    if stated.isdecimal():
        return int(stated)
    if date := email.utils.parsedate_tz(stated):
        return email.utils.mktime_tz(date) - time.time()
    return _USUAL_WAIT_SECONDS


async def _send(
    longest_wait: float, request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Send the first request or a redirected one, and send it again if the server is busy."""
    request.url = yarl.URL(_escaped(str(request.url)), encoded=True)
    for _ in range(_RETRIES):
        response = await handler(request)
        if response.status not in _BUSY or (wait := _seconds_to_wait(response)) > longest_wait:
            return response
        response.close()
        await asyncio.sleep(wait)
    return await handler(request)


async def _require_content(response: aiohttp.ClientResponse) -> None:
    """The body of an answer such as 202 Accepted is a notice, and not the file."""
    if response.status not in _WITH_CONTENT:
        response.close()
        reason = http.client.responses.get(response.status, "")
        raise OSError(f"the server answered {response.status} {reason}".strip())


def fetch(
    url: str, into: IO[bytes], seconds: float, options: Mapping[str, Any], **watching: Any
) -> None:
    """Gives up after `seconds` of silence. Errors repeat nothing that the server said."""
    client = {
        "timeout": aiohttp.ClientTimeout(sock_connect=seconds, sock_read=seconds),
        "trust_env": True,
        "requote_redirect_url": False,
        "max_field_size": _HEADER_BYTES,
        "raise_for_status": _require_content,
        **options.get("client_kwargs", {}),
    }
    store = fsspec.filesystem("http", **{**options, "client_kwargs": client, "encoded": True})
    send = functools.partial(_send, min(seconds, _LONGEST_WAIT_SECONDS))
    try:
        store.get_file(_escaped(url), into, middlewares=[send], **watching)
    except aiohttp.TooManyRedirects:
        raise OSError("the server redirects too many times") from None
    except TimeoutError:
        raise OSError("the server is too slow") from None
    except aiohttp.ClientConnectorError as error:
        refused = isinstance(error.os_error, ConnectionRefusedError)
        raise OSError("the connection was refused" if refused else error.strerror) from None
    except aiohttp.RedirectClientError:
        raise OSError("the server redirects to what is not a web address") from None
    except ValueError:
        raise OSError("it is not a valid URL") from None
    except aiohttp.ClientError:
        raise OSError("the answer was cut short or garbled") from None
