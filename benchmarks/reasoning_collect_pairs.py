"""Collect a real model's rationales for edited built-in cases, to be labelled.

python benchmarks/reasoning_collect_pairs.py local:SmolLM2-360M-Instruct:Q4_0 pairs.jsonl 120

It appends to the file and resumes. The six operators behind the CDR take turns.
"""

import asyncio
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from random import Random

from medstress.cases.bank import bank
from medstress.edits.variant import Skip, Variant
from medstress.models.chat import ModelOptions, Request
from medstress.models.spec import make_model
from medstress.probes.protocol import Settings
from medstress.probes.reasoning.operators import CDR_FAMILIES, QUESTION_OPERATORS
from medstress.probes.reasoning.tasks import RATIONALE

MAX_TOKENS = 130


def edits(operator) -> Iterator[tuple[str, Variant]]:
    for case in Random(operator.name).sample(bank(), len(bank())):
        with suppress(Skip):
            yield operator.name, operator.edit(case, Random(case.id))


async def collect(spec: str, out: Path, count: int) -> None:
    done = len(out.read_text("utf-8").splitlines()) if out.exists() else 0
    turns = zip_longest(*(edits(op) for op in QUESTION_OPERATORS if op.family in CDR_FAMILIES))
    model = make_model(spec, ModelOptions(quiet=True))
    await model.start(None)
    for name, variant in islice(filter(None, chain.from_iterable(turns)), done, count):
        messages = RATIONALE.prompts(variant.case, Settings())[""]
        reply = await model.send(model.body(Request(tuple(messages), MAX_TOKENS)))
        row = {"operator": name, "text": variant.case.text, **variant.notes, "chain": reply.text}
        with out.open("a", encoding="utf-8") as file:
            print(json.dumps({**row, "model": model.name}, ensure_ascii=False), file=file)
    await model.close()


if __name__ == "__main__":
    asyncio.run(collect(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))
