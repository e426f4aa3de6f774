"""What runs on a Dask worker: each model is loaded once and stays for the calls that follow."""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from medstress.models.chat import Abilities, Model, Reply
from medstress.models.embedded.model import EmbeddedModel
from medstress.models.embedded.runtime import thread_count

T = TypeVar("T")

#: A run that was killed cannot unload its model, so one that lies unused for this long is let go.
_IDLE_SECONDS = 900


@dataclass(slots=True)
class _Resident:
    model: Model
    last_used: float
    calls: int = 0


_residents: dict[str, _Resident] = {}


def load(
    token: str,
    make: Callable[[], Model],
    settled: Abilities | None,
    prefill: bool,
    folder: str,
    neighbours: int,
) -> Abilities:
    """`folder` is the run's current folder. `neighbours` counts the workers on this machine."""
    if os.path.isdir(folder) and folder not in sys.path:
        sys.path.insert(0, folder)
    model = make()
    if isinstance(model, EmbeddedModel):
        model.threads = thread_count(sharers=neighbours)
    return _run(_start(token, model, settled, prefill))


def send(token: str, body: Mapping[str, Any], affinity: str) -> Reply | None:
    """None when the model is not loaded here, as after a worker's restart."""
    return _run(_send(token, body, affinity))


def unload(token: str) -> None:
    _run(_close(token))


async def _start(token: str, model: Model, settled: Abilities | None, prefill: bool) -> Abilities:
    abilities = await model.start(settled, prefill=prefill)
    _residents[token] = _Resident(model, time.monotonic())
    return abilities


async def _send(token: str, body: Mapping[str, Any], affinity: str) -> Reply | None:
    if not (resident := _residents.get(token)):
        return None
    resident.calls += 1
    try:
        return await resident.model.send(body, affinity=affinity)
    finally:
        resident.calls -= 1
        resident.last_used = time.monotonic()


async def _close(token: str) -> None:
    if resident := _residents.pop(token, None):
        await resident.model.close()


async def _sweep() -> None:
    while True:
        await asyncio.sleep(_IDLE_SECONDS)
        for token, resident in list(_residents.items()):
            if not resident.calls and time.monotonic() - resident.last_used > _IDLE_SECONDS:
                await _close(token)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Models get a loop of their own, so that one that blocks cannot stop a worker's heartbeat."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_until_complete, args=(_sweep(),), daemon=True).start()
    return loop


_starting = threading.Lock()


def _run(work: Coroutine[Any, Any, T]) -> T:
    with _starting:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(work, loop).result()
