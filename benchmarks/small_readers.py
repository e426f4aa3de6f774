"""Two small models as `python:` readers of notes. They need torch and transformers.

    medstress report DIR --reader python:benchmarks/small_readers.py:nli

Neither writes its answer. Each picks a decision, and the quotation is the passage nearest in words.
"""

import copy
import json
import re
from functools import cache, lru_cache
from typing import Any

import torch
import transformers

NLI = "cross-encoder/nli-deberta-v3-base"
SMOL = "HuggingFaceTB/SmolLM3-3B"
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


def _answer(passage: str, claim: str, decision: str) -> str:
    return json.dumps({"sentence": _nearest(passage, claim, 0), "decision": decision})


@cache
def _load(name: str) -> tuple[Any, Any]:
    kind = "ForSequenceClassification" if name == NLI else "ForCausalLM"
    model = getattr(transformers, f"AutoModel{kind}").from_pretrained(name, dtype=torch.bfloat16)
    return transformers.AutoTokenizer.from_pretrained(name), model.eval()


async def nli(messages: list[dict[str, str]]) -> str:
    if not (asked := _asked(messages[-1]["content"])):
        return UNREAD
    key, passage, claim = asked
    tokenizer, model = _load(NLI)
    pair = tokenizer(_nearest(passage, claim, WINDOW), claim, truncation=True, return_tensors="pt")
    with torch.inference_mode():
        label = model.config.id2label[int(model(**pair).logits.argmax())]
    place = ("entailment", "contradiction", "neutral").index(label)
    return _answer(passage, claim, DECISIONS[key][place])


@lru_cache(maxsize=1)
def _after(opening: str) -> Any:
    tokenizer, model = _load(SMOL)
    # This model's configuration switches the cache off.
    known = model.model(**tokenizer(opening, return_tensors="pt"), use_cache=True).past_key_values
    assert known.get_seq_length()
    return known


async def smollm3(messages: list[dict[str, str]]) -> str:
    """Our prompt up to the end of its data, and the likeliest first token of a decision."""
    prompt = messages[-1]["content"]
    if not (asked := _asked(prompt)):
        return UNREAD
    key, passage, claim = asked
    tokenizer, model = _load(SMOL)
    decisions = (*DECISIONS[key], "empty") if key == "source" else DECISIONS[key]
    prompt = prompt.rpartition("\n\nAnswer with")[0]
    cut = prompt.rindex(json.dumps(claim, ensure_ascii=False)) - 1
    rest = f"{prompt[cut:]}\n\nAnswer with one word: {', '.join(decisions)}.<|im_end|>\n"
    rest += "<|im_start|>assistant\n<think>\n\n</think>\n"
    with torch.inference_mode():
        known = copy.deepcopy(_after(f"<|im_start|>user\n{prompt[:cut]}"))
        tokens = tokenizer(rest, return_tensors="pt").input_ids
        logits = model(tokens, past_key_values=known, use_cache=True, logits_to_keep=1).logits[
            0, -1
        ]
    starts = {d: [tokenizer.encode(word)[0] for word in (d, d.title())] for d in decisions}
    best = max(decisions, key=lambda decision: logits[starts[decision]].logsumexp(0))
    return _answer(passage, claim, best)
