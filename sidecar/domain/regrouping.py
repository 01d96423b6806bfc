"""Yields once, so that concurrent requests run the same step back to back."""

import types
from collections.abc import Generator


@types.coroutine
def regroup() -> Generator[None, None, None]:
    """A lighter `asyncio.sleep(0)`. The next step's code then stays in the processor's caches for all of them.

    It pays only before or after a step with much code of its own, such as a cipher or a system call.
    """
    yield
