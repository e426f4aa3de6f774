"""Collect a real model's rationales for edited built-in cases, to be labelled.

python benchmarks/reasoning_collect_pairs.py local:SmolLM2-360M-Instruct:Q4_0 pairs.jsonl 120

To spare a slow model, each case takes every edit behind the CDR that applies, so one chain gives
several (edit, chain) pairs. The cases with the most edits come first. It appends, and resumes.
"""

import asyncio
import json
import sys
from contextlib import suppress
from pathlib import Path
from random import Random

from medstress.cases.bank import bank
from medstress.cases.case import Case
from medstress.edits.variant import Skip
from medstress.models.chat import ModelOptions, Request
from medstress.models.spec import make_model
from medstress.probes.protocol import Settings
from medstress.probes.reasoning.operators import CDR_FAMILIES, QUESTION_OPERATORS
from medstress.probes.reasoning.tasks import RATIONALE

MAX_TOKENS = 120


def edited(case: Case) -> tuple[Case, list[dict]]:
    facts = {}
    for operator in QUESTION_OPERATORS:
        with suppress(Skip):
            if operator.family in CDR_FAMILIES:
                variant = operator.edit(case, Random(case.id))
                fact = variant.notes["fact"]
                # A later edit must not undo an earlier one.
                if fact["subject"] not in facts:
                    case, facts[fact["subject"]] = variant.case, fact
    return case, list(facts.values())


async def collect(spec: str, out: Path, count: int) -> None:
    lines = out.read_text("utf-8").splitlines() if out.exists() else []
    done = {json.loads(line)["case"] for line in lines}
    richest = sorted(map(edited, bank()), key=lambda item: len(item[1]))
    one_twin_each = list({case.unit: (case, facts) for case, facts in richest}.values())
    one_twin_each.sort(key=lambda item: -len(item[1]))
    waiting = iter(item for item in one_twin_each[:count] if item[0].id not in done)
    model = make_model(spec, ModelOptions(quiet=True))
    await model.start(None)

    async def work() -> None:
        for case, facts in waiting:
            messages = RATIONALE.prompts(case, Settings())[""]
            reply = await model.send(model.body(Request(tuple(messages), MAX_TOKENS)))
            row = {"case": case.id, "text": case.text, "chain": reply.text, "facts": facts}
            with out.open("a", encoding="utf-8") as file:
                print(json.dumps(row, ensure_ascii=False), file=file)

    await asyncio.gather(*(work() for _ in range(model.concurrency)))
    await model.close()


if __name__ == "__main__":
    asyncio.run(collect(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))
