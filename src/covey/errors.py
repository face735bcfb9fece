"""The one error for a caller's mistakes."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something is wrong with the data, a file or a parameter. Any other ValueError is a bug."""


@contextmanager
def checking_input() -> Iterator[None]:
    """Around a library's check of the caller's input, whose ValueError is then no bug."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
