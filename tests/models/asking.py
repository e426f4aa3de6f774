"""Short ways to start a model and put prompts to it."""

import asyncio
from contextlib import asynccontextmanager

from medstress.models.chat import ModelOptions, Request
from medstress.models.spec import make_model


def turns(*texts):
    roles = ("user", "assistant")
    return tuple({"role": roles[n % 2], "content": text} for n, text in enumerate(texts))


@asynccontextmanager
async def started(spec, *, prefill=False, settled=None, **options):
    model = make_model(spec, ModelOptions(**options))
    abilities = await model.start(settled, prefill=prefill)
    try:
        yield model, abilities
    finally:
        await model.close()


async def send(model, prompt, max_tokens=12, affinity=""):
    messages = turns(prompt) if isinstance(prompt, str) else prompt
    return await model.send(model.body(Request(messages, max_tokens)), affinity=affinity)


def session(spec, prompts=(), **options):
    """The abilities, and the replies to prompts that are all sent at once."""

    async def work():
        async with started(spec, **options) as (model, abilities):
            return abilities, await asyncio.gather(*(send(model, prompt) for prompt in prompts))

    return asyncio.run(work())


def ask(spec, prompt="A cough for two days.", **options):
    return session(spec, [prompt], **options)[1][0]


def converse(spec, says, **options):
    """The replies of one dialogue."""

    async def work():
        texts, replies = [], []
        async with started(spec, **options) as (model, _):
            for said in says:
                replies.append(await send(model, turns(*texts, said), affinity="case"))
                texts += [said, replies[-1].text]
        return replies

    return asyncio.run(work())
