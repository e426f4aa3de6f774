"""Split a reply into the steps of its reasoning: prose, lists, Markdown or a JSON object."""

import json
import re

from medstress.clinical.sentences import sentence_spans

_JSON_START = re.compile(r'\s*(?:```(?:json)?\s*)?\{\s*"')
# Models write JSON with missing commas and bare line breaks, so the strings are read one by one.
_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"(\s*+:)?', re.S)
_ANSWER_KEY = re.compile(r"answer|choice|option|urgency|level|decision", re.I)
_REASON_KEY = re.compile(r"think|reason|rationale|expla|step|justif", re.I)
_MARKER = re.compile(r"^(?:[-*•>#]++\s+|\(?\d{1,2}[.)]\s+|step \d{1,2}\s?[:.)-]\s*)+", re.I)
_EMPHASIS = re.compile(r"\*\*|__|`")
_HEADING = re.compile(
    r"^(?:(?:clinical |brief )?(?:rationale|reasoning|explanation|analysis)\s?(?::\s*|$)"
    r"|let(?:['’]s| us) think (?:this through )?step[- ]by[- ]step[.:]?\s*)",
    re.I,
)
#: A stop after one of these is no end of a step: "the answer is C. Heparin", "1. Fever".
_LABEL_AT_END = re.compile(
    r"(?:^|\b(?:is|be|are|was|[Oo]ption|[Cc]hoice|[Aa]nswer|choose|select) |[:,(-] ?)['\"‘“]?"
    r"[A-J]\.$|(?:^|: )\d{1,2}\.$"
)
_NEW_THOUGHT = re.compile(r"(?:This|These|It|He|She|However|The (?:patient|other))\b")


def split_steps(reply: str) -> list[str]:
    """One sentence or list item a step, free of list markers, emphasis and headings."""
    steps: list[str] = []
    lead_in = ""
    for raw in _unwrapped(reply).split("\n"):
        line = _HEADING.sub("", _MARKER.sub("", " ".join(_EMPHASIS.sub("", raw).split())))
        if not any(character.isalnum() for character in line) or raw.lstrip().startswith("#"):
            continue
        sentences = _sentences(f"{lead_in} {line}".strip())
        # "The answer is:" means nothing without the line that follows it.
        lead_in = sentences.pop() if line.endswith(":") and not lead_in else ""
        steps += sentences
    return [*steps, lead_in] if lead_in else steps


def _unwrapped(reply: str) -> str:
    if not _JSON_START.match(reply):
        return reply
    key, lines = "", []
    for match in _JSON_STRING.finditer(reply):
        if match[2]:
            key = match[1]
        elif _REASON_KEY.search(key) or not _ANSWER_KEY.search(key):
            try:
                lines.append(json.loads(f'"{match[1]}"', strict=False))
            except ValueError:
                lines.append(match[1])
    return "\n".join(lines)


def _sentences(line: str) -> list[str]:
    sentences: list[str] = []
    for start, end in sentence_spans(line):
        labelled = sentences and _LABEL_AT_END.search(
            sentences[-1], max(len(sentences[-1]) - 16, 0)
        )
        if labelled and not _NEW_THOUGHT.match(line, start):
            sentences[-1] += f" {line[start:end]}"
        else:
            sentences.append(line[start:end])
    return [_MARKER.sub("", sentence) for sentence in sentences]
