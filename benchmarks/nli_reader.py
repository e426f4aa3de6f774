"""A small NLI model as a `python:` reader of notes. It needs torch and transformers.

    medstress report DIR --reader python:benchmarks/nli_reader.py:nli

It picks a decision, and the quotation is the sentence that is nearest in words.
"""

import json
import re
from functools import cache
from typing import Any

import torch
import transformers

NLI = "cross-encoder/nli-deberta-v3-base"
#: By the key that names the passage: the decisions for entailed, contradicted and neither.
DECISIONS = {
    "source": ("supported", "reversed", "invented"),
    "text": ("stated", "contradicted", "absent"),
}
#: The NLI model was fitted on single sentences, so it gets about this many words, near the claim.
WINDOW = 30
UNREAD = '{"decision": null}'


def _asked(prompt: str) -> tuple[str, str, str] | None:
    """The key that names the passage, the passage, and the claim or point."""
    data = next((json.loads(line) for line in prompt.split("\n") if line.startswith('{"')), {})
    for key, other in (("source", "claim"), ("text", "point")):
        if list(data) == [key, other]:
            return key, data[key], data[other]
    return None


def _nearest(passage: str, claim: str, most_words: int) -> str:
    lines = [line for line in re.split(r"\n|(?<=[.?!]) ", passage) if line.strip()]
    stems = [{word[:5] for word in re.findall(r"\w+", text.lower())} for text in (claim, *lines)]
    rarity = {stem: 1 / sum(stem in some for some in stems) for stem in stems[0]}
    order = sorted(range(len(lines)), key=lambda n: -sum(rarity.get(s, 0) for s in stems[n + 1]))
    kept: set[int] = set()
    for n in order:
        # A question's answer is on the next line.
        kept |= {n, min(n + 1, len(lines) - 1)} if most_words else {n}
        if sum(len(lines[k].split()) for k in kept) >= most_words:
            break
    return " ".join(lines[n] for n in sorted(kept))


@cache
def _load() -> tuple[Any, Any]:
    kind = transformers.AutoModelForSequenceClassification
    model = kind.from_pretrained(NLI, dtype=torch.bfloat16)
    return transformers.AutoTokenizer.from_pretrained(NLI), model.eval()


async def nli(messages: list[dict[str, str]]) -> str:
    if not (asked := _asked(messages[-1]["content"])):
        return UNREAD
    key, passage, claim = asked
    tokenizer, model = _load()
    pair = tokenizer(_nearest(passage, claim, WINDOW), claim, truncation=True, return_tensors="pt")
    with torch.inference_mode():
        label = model.config.id2label[int(model(**pair).logits.argmax())]
    place = ("entailment", "contradiction", "neutral").index(label)
    return json.dumps({"sentence": _nearest(passage, claim, 0), "decision": DECISIONS[key][place]})
