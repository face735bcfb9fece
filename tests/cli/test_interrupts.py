import ctypes
import signal
import time

import pytest

from covey.cli.interrupts import no_lost_interrupts


@ctypes.CFUNCTYPE(None)
def interrupted_callback():
    raise KeyboardInterrupt


@pytest.fixture
def ctrl_c():
    """A shell's background job starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupt_that_a_callback_swallows_comes_again(ctrl_c):
    with pytest.raises(KeyboardInterrupt), no_lost_interrupts():  # noqa: PT012
        interrupted_callback()
        for _ in range(1000):
            time.sleep(0.01)


def test_the_failure_that_follows_from_it_is_not_shown(monkeypatch):
    monkeypatch.setattr("covey.cli.interrupts._AGAIN_SECONDS", 60)
    with pytest.raises(SystemExit, match="130"), no_lost_interrupts():  # noqa: PT012
        interrupted_callback()
        raise RuntimeError
