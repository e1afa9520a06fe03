"""Waiting for what another process does, in benchmarks and tests."""

import time
from collections.abc import Callable


def eventually[T](
    condition: Callable[[], T],
    seconds: float = 90,
    explain: Callable[[], object] = lambda: "",
    *,
    every: float = 0.02,
) -> T:
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still {value!r} after {seconds} s. {explain()}")
        time.sleep(every)
    return value
