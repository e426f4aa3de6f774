"""A slow, CPU-light model on one Dask worker and on two, on loopback.

python benchmarks/cluster.py [--calls 80] [--seconds 0.2]
"""

import argparse
import asyncio
import time
from functools import partial

from medstress.models.chat import ModelOptions, Request
from medstress.models.spec import make_model


def slow(messages, seconds):
    time.sleep(seconds)
    return "Answer: A"


async def timed(workers: int, calls: int, seconds: float) -> float:
    """Seconds for the calls, not counting the start of the cluster."""
    model = make_model(partial(slow, seconds=seconds), ModelOptions(cluster=f"local:{workers}"))
    await model.start(None)
    try:
        requests = [Request(({"role": "user", "content": f"Case {n}"},), 8) for n in range(calls)]
        began = time.perf_counter()
        replies = await asyncio.gather(*(model.send(model.body(r)) for r in requests))
        elapsed = time.perf_counter() - began
    finally:
        await model.close()
    assert all(reply.text == "Answer: A" for reply in replies)
    return elapsed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=80)
    parser.add_argument("--seconds", type=float, default=0.2)
    arguments = parser.parse_args()
    one, two = (asyncio.run(timed(n, arguments.calls, arguments.seconds)) for n in (1, 2))
    print(f"one worker {one:.1f} s, two workers {two:.1f} s: {one / two:.2f} times as fast")
