"""Collect real replies to label for the fact matcher: one variant each, of many different cases.

Usage: python benchmarks/narrative_replies.py MODEL FIRST LAST >> replies.jsonl
"""

import asyncio
import json
import sys
from random import Random

from medstress.cases.bank import bank
from medstress.edits.variant import Skip, Variant
from medstress.models.chat import ModelOptions, Request
from medstress.models.spec import make_model
from medstress.probes.narrative.probes import DEMOGRAPHICS, PROBES
from medstress.probes.narrative.task import FACTS
from medstress.probes.protocol import Settings

#: Small models loop. A reply cut off here still has whole lines to label.
MOST_TOKENS = 110


async def collect(spec: str, first: int, last: int) -> None:
    cases = bank()
    Random(0).shuffle(cases)
    probes = [None, *(probe for probe in PROBES if probe.name != DEMOGRAPHICS)]
    model = make_model(spec, ModelOptions())
    await model.start(None)
    try:
        for number in range(first, last):
            case, probe, rng = cases[number], probes[number % len(probes)], Random(number)
            try:
                variant = rng.choice(probe.variants(case, rng)) if probe else Variant("", case)
            except Skip:
                variant = Variant("", case)
            messages = tuple(FACTS.prompts(variant.case, Settings())[""])
            reply = await model.send(model.body(Request(messages, MOST_TOKENS)))
            row = {
                "model": model.name,
                "case": case.id,
                "variant": variant.name,
                "story": variant.case.text,
                "planted": variant.notes.get("planted", ""),
                "reply": reply.text,
                "stop": reply.stop,
            }
            print(json.dumps(row), flush=True)
    finally:
        await model.close()


if __name__ == "__main__":
    asyncio.run(collect(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
