"""What a reader named with `--reader` is asked, and what is taken from its answer."""

import json
import re
from collections.abc import Iterator
from typing import Any

from medstress.files.toml import packaged_toml
from medstress.reading.outcome import Reading
from medstress.reading.prose import NAMED_DECISIONS, Query
from medstress.reading.thinking import split_reasoning

MAX_TOKENS = 400
TYPICAL_ANSWER = '{"sentence": "See your doctor this week.", "decision": "routine", "sure": true}'


def prompt(query: Query) -> str:
    wording = packaged_toml("reading/named.toml")
    kind = wording[query.kind]
    meanings = [f"{name}: {meaning}" for name, meaning in kind["decisions"].items()]
    about = {kind.get("about", "about"): query.about} if query.about else {}
    reply = {kind.get("reply", "reply"): query.reply}
    return str(kind.get("prompt", wording["prompt"])).format(
        question=wording["own_levels"] if query.levels else kind["question"],
        decisions="\n".join(f"- {line}" for line in query.levels or meanings),
        weighing=kind.get("weighing", wording["weighing"]),
        data=_json(reply | about if kind.get("reply_first") else about | reply),
        names=", ".join(map(_json, query.levels or NAMED_DECISIONS[query.kind])),
    )


def read_named(answer: str, query: Query, name: str) -> Reading:
    """An answer counts only if it gives one decision on offer, and words that are in the reply."""
    offered = {label.casefold(): label for label in query.levels or NAMED_DECISIONS[query.kind]}
    given = list(_decisions(split_reasoning(answer)[1]))
    labels = {
        None if one["decision"] is None else offered.get(str(one["decision"]).strip().casefold())
        for one in given
    }
    if len(labels) != 1 or None in labels:
        return Reading("unparsed")
    label, kind = labels.pop(), packaged_toml("reading/named.toml")[query.kind]
    sentence = None
    if label not in kind.get("unquoted", ()):
        sentence = _quoted(given[-1].get("sentence"), getattr(query, kind.get("quotes", "reply")))
        if sentence is None:
            return Reading("unparsed")
    sure = str(given[-1].get("sure", True)).casefold() in ("true", "yes")
    return Reading("answered", label, read_by=name, sentence=sentence, doubtful=not sure)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _decisions(answer: str) -> Iterator[dict[str, Any]]:
    """The JSON objects with a decision. One inside a quoted sentence is not the reader's own."""
    decoder, end = json.JSONDecoder(strict=False), 0
    while (start := answer.find("{", end)) >= 0:
        try:
            found, end = decoder.raw_decode(answer, start)
        except (ValueError, RecursionError):
            return
        if "decision" in found:
            yield found


def _quoted(sentence: object, reply: str) -> str | None:
    """The reply's own text for a quotation, which may have lost its markup or letter case."""
    words = re.findall(r"[^\W_]+", sentence) if isinstance(sentence, str) else []
    pattern = r"(?<![^\W_])" + r"[\W_]+".join(words) + r"(?![^\W_])[.!?]?"
    found = re.search(pattern, reply, re.IGNORECASE) if words else None
    return found[0] if found else None
