"""Deferring Ctrl-C and SIGTERM to the points where it is safe to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from abreast.errors import Interrupted

_received: list[int] = []


@contextmanager
def deferred() -> Iterator[None]:
    """Record signals within the block, so that they take effect only when `check` is called."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # Under nohup, SIGHUP stays ignored.
    numbers = [signal.SIGINT, signal.SIGTERM] + [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
    before = {number: signal.signal(number, lambda number, _: _received.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        _received.clear()


def received() -> int | None:
    return _received[0] if _received else None


def check() -> None:
    if _received:
        raise Interrupted(_received[0])
