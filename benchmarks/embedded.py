"""Tokens a second through a `local:` model, beside llama.cpp called directly with its defaults.

python benchmarks/embedded.py [SmolLM2-360M-Instruct:Q4_0] [--rounds 5]
"""

import argparse
import asyncio
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext

from medstress.models.chat import ModelOptions, Request
from medstress.models.embedded.runtime import thread_count
from medstress.models.embedded.weights import find_weights
from medstress.models.spec import make_model

NOTE = "The patient reports a dry cough, a mild fever and tiredness since Monday. "
#: Sentences in the prompt and tokens in the reply.
WORKLOADS = {"reading": (12, 1), "writing": (0, 32)}


def messages(number: int, sentences: int) -> tuple[dict[str, str], ...]:
    # The number comes first, so that no call finds its prompt in a cache.
    text = f"{number}. {NOTE * sentences}Write a long essay on sleep."
    return ({"role": "user", "content": text},)


def raw_runtime(name: str):
    import xllamacpp

    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(find_weights(name).fetch(offline=False, quiet=False))
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = thread_count()
    parameters.verbosity = 1
    parameters.ui = False
    server = xllamacpp.Server(parameters)

    async def call(prompt, limit):
        body = {"messages": list(prompt), "max_tokens": limit, "temperature": 0}
        usage = server.handle_chat_completions(body)["usage"]
        cached = usage["prompt_tokens_details"]["cached_tokens"]
        return usage["prompt_tokens"] - cached, usage["completion_tokens"]

    return call


@contextmanager
def core_taken():
    hog = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        hog.kill()
        hog.wait()


async def main(name: str, rounds: int) -> None:
    model = make_model(f"local:{name}", ModelOptions())
    await model.start(None)

    async def ours(prompt, limit):
        reply = await model.send(model.body(Request(prompt, limit)))
        return reply.prompt_tokens - reply.cached_tokens, reply.reply_tokens

    sides = {"raw": raw_runtime(name), "medstress": ours}
    numbers = iter(range(1, 10**6))

    async def rate(call, sentences, limit):
        began = time.perf_counter()
        read, written = await call(messages(next(numbers), sentences), limit)
        return (read if sentences else written) / (time.perf_counter() - began)

    print(f"{name}, {thread_count()} threads, median tokens a second")
    try:
        for load, context, repeats in (
            ("idle", nullcontext, rounds),
            ("core taken", core_taken, 1),
        ):
            with context():
                for workload, shape in WORKLOADS.items():
                    rates = {side: [] for side in sides}
                    for _ in range(repeats):
                        for side, call in sides.items():
                            rates[side].append(await rate(call, *shape))
                    raw, embedded = map(statistics.median, rates.values())
                    print(
                        f"{load:11}{workload:8} raw {raw:6.1f}  medstress {embedded:6.1f}  "
                        f"{embedded / raw:.0%}",
                        flush=True,
                    )
        began = time.perf_counter()
        counts = await asyncio.gather(*(ours(messages(next(numbers), 0), 64) for _ in range(4)))
        together = sum(written for _, written in counts) / (time.perf_counter() - began)
        print(f"idle       writing four replies side by side: medstress {together:.1f}")
    finally:
        await model.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="SmolLM2-360M-Instruct:Q4_0")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    asyncio.run(main(arguments.name, arguments.rounds))
