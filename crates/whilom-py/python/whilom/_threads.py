"""Runs a blocking call on a thread, for a coroutine that may be cancelled."""

import asyncio
import contextlib
import contextvars
import functools
import inspect
import threading
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class _Stop:
    """Stands for the caller's own `cancel` event, and is also set when the task is cancelled.

    A call asks `is_set` as it goes. Since that is Python code, it also lets the event loop's thread have the GIL.
    """

    def __init__(self, event: threading.Event | None) -> None:
        self.event = event
        self.is_cancelled = False

    def is_set(self) -> bool:
        return self.is_cancelled or (self.event is not None and self.event.is_set())


def threaded(function: Callable[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
    """The same function as a coroutine, which runs it in the loop's default executor.

    Cancelling that stops a function that takes `**options`. Either way the coroutine ends only once the function has
    returned, so nothing is written behind the back of a caller who has moved on.
    """
    takes_options = "options" in inspect.signature(function).parameters

    @functools.wraps(function)
    async def call(*args: P.args, **options: P.kwargs) -> R:
        event: Any = options.get("cancel")
        stop = _Stop(event)
        # Anything else is left for the function to refuse.
        if takes_options and (event is None or hasattr(event, "is_set")):
            options["cancel"] = stop
        # Whoever takes this first decides whether the function runs: the thread, or a cancellation.
        start, context = threading.Lock(), contextvars.copy_context()

        def run() -> Any:
            return context.run(function, *args, **options) if start.acquire(blocking=False) else None

        running: asyncio.Future[R] = asyncio.get_running_loop().run_in_executor(None, run)
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            stop.is_cancelled = True
            if not start.acquire(blocking=False):
                await _outlast(running)
            raise
        return running.result()

    return call


async def _outlast(running: asyncio.Future[Any]) -> None:
    """Waits for the end of a call whose outcome nobody wants, however often the wait is cancelled."""
    while not running.done():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.wait([running])
    running.exception()
