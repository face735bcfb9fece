"""Fetching a file over HTTP."""

import http.client
import string
from collections.abc import Mapping
from typing import IO, Any
from urllib.parse import quote

import aiohttp
import fsspec


def fetch(
    url: str, into: IO[bytes], seconds: float, options: Mapping[str, Any], **watching: Any
) -> None:
    """Gives up after `seconds` of silence. Errors repeat nothing that the server said."""
    timeout = aiohttp.ClientTimeout(sock_connect=seconds, sock_read=seconds)
    client = {"timeout": timeout, "trust_env": True, **options.get("client_kwargs", {})}
    # A signed URL is valid only with its escapes exactly as they were given.
    store = fsspec.filesystem("http", **{**options, "client_kwargs": client, "encoded": True})
    try:
        store.get_file(quote(url, string.punctuation), into, **watching)
    except FileNotFoundError:
        raise OSError("the server answered 404 Not Found") from None
    except aiohttp.ClientResponseError as error:
        reason = http.client.responses.get(error.status, "")
        raise OSError(f"the server answered {error.status} {reason}".strip()) from None
    except TimeoutError:
        raise OSError("the server is too slow") from None
    except aiohttp.ClientConnectorError as error:
        refused = isinstance(error.os_error, ConnectionRefusedError)
        raise OSError("the connection was refused" if refused else error.strerror) from None
    except ValueError:
        raise OSError("it is not a valid URL") from None
    except aiohttp.ClientError:
        raise OSError("the answer was cut short or garbled") from None
