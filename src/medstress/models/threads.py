"""Blocking work off the event loop, in threads that never hold up Ctrl-C or the exit."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    """Unlike a `ThreadPoolExecutor`, leaves a call that hangs behind and starts another thread."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Any]] = []
        self._all: list[SimpleQueue[Any]] = []

    async def run(self, work: Callable[[], T]) -> T:
        if self._idle:
            jobs = self._idle.pop()
        else:
            jobs = SimpleQueue()
            self._all.append(jobs)
            threading.Thread(target=self._serve, args=(jobs,), daemon=True).start()
        done = asyncio.get_running_loop().create_future()
        jobs.put((work, done))
        result: T
        result, error = await done
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        for jobs in self._all:
            jobs.put(None)
        self._idle, self._all = [], []

    def _serve(self, jobs: SimpleQueue[Any]) -> None:
        while job := jobs.get():
            work, done = job
            outcome: tuple[Any, BaseException | None]
            try:
                outcome = work(), None
            except BaseException as error:
                outcome = None, error
            with suppress(RuntimeError):  # The loop closed while this call ran.
                done.get_loop().call_soon_threadsafe(self._finish, jobs, done, outcome)

    def _finish(self, jobs: SimpleQueue[Any], done: asyncio.Future[Any], outcome: Any) -> None:
        if jobs in self._all:
            self._idle.append(jobs)
        if not done.done():
            done.set_result(outcome)


async def in_thread(work: Callable[[], T]) -> T:
    threads = Threads()
    try:
        return await threads.run(work)
    finally:
        threads.close()
