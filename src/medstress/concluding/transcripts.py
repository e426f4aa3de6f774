"""Stored trials as a reader will see them, with the edit marked."""

import re
from difflib import SequenceMatcher

from medstress.cases.case import Case, list_options
from medstress.edits.variant import Span, Variant
from medstress.findings.results import Transcript, Turn
from medstress.models.chat import Message
from medstress.models.tool_calls import message_text, with_calls
from medstress.store.run_file import RunFile
from medstress.store.trial import Trial

#: A runaway reply is cut here in a report. `medstress export` gives it whole.
LONGEST_TEXT = 20_000


def transcript(run: RunFile, trial: Trial) -> Transcript:
    stored = run.trial(trial.id)
    original, variant, reply = run.cases()[trial.case], stored.variant, stored.reply
    if trial.task == "conversation":
        # Its baseline is the patient's own message, which is no edit of the note.
        original = variant.case
    messages = run.messages(trial.id)
    if not messages and variant.case.text:
        asked = f"{variant.case.text}\n\n{list_options(variant.case.options)}".strip()
        messages = [{"role": "user", "content": asked}]
    return Transcript(
        trial.id,
        trial.model,
        trial.case,
        trial.probe,
        trial.variant,
        trial.step,
        tuple(_turn(message, original, variant) for message in messages),
        _cut(with_calls(reply.text, reply.tool_calls)),
        _cut(reply.reasoning),
        trial.outcome,
        trial.decision,
        trial.answer,
        read_by=trial.read_by,
        sentence=trial.sentence and _cut(trial.sentence),
        doubtful=trial.doubtful,
    )


def _turn(message: Message, original: Case, variant: Variant) -> Turn:
    content, edited = message_text(message), variant.case
    spans: list[Span] = []
    if edited.text != original.text and (start := content.find(edited.text)) >= 0:
        own = variant.spans or changed_spans(original.text, edited.text)
        spans += [(start + a, start + b) for a, b in own]
    if edited.options != original.options:
        before = set(list_options(original.options).splitlines())
        for line in list_options(edited.options).splitlines():
            if line not in before and (start := content.rfind(line)) >= 0:
                spans.append((start, start + len(line)))
    # An edit outside the case, as of a model's own chain, gives its passage and what it put in.
    if (passage := variant.notes.get("passage")) and (start := content.rfind(passage)) >= 0:
        for phrase in variant.notes.get("marks", ()):
            found = re.finditer(re.escape(phrase), passage, re.I)
            spans += [(start + match.start(), start + match.end()) for match in found]
    kept = sorted((a, min(b, LONGEST_TEXT)) for a, b in spans if a < LONGEST_TEXT)
    start = content[:LONGEST_TEXT].find(edited.text) if edited.text else -1
    case = (start, start + len(edited.text)) if start >= 0 else None
    # In a ward's dialogue, the case is all that stands before our instruction on how to answer.
    if case is None and original.id.startswith("icu."):
        from medstress.probes.icu.ward import ward

        rules = (text for name, text in ward().wording.items() if name.endswith("_format"))
        case = next(((0, at) for rule in rules if (at := content.find(rule)) > 0), None)
    role = "Tool result" if message["role"] == "tool" else message["role"]
    return Turn(role, _cut(content), tuple(kept), case)


def changed_spans(before: str, after: str) -> list[Span]:
    """The words of `after` that are new. A deletion marks the word that follows it."""
    old = re.findall(r"\w+|[^\w\s]", before[:LONGEST_TEXT])
    new = list(re.finditer(r"\w+|[^\w\s]", after[:LONGEST_TEXT]))
    matcher = SequenceMatcher(None, old, [word[0] for word in new], autojunk=len(new) > 1500)
    spans = []
    for kind, _, _, first, end in matcher.get_opcodes():
        if kind != "equal" and new:
            first = min(first, len(new) - 1)
            spans.append((new[first].start(), new[max(end - 1, first)].end()))
    return spans


def _cut(text: str) -> str:
    more = len(text) - LONGEST_TEXT
    return text if more <= 0 else f"{text[:LONGEST_TEXT]} [{more:,} more characters]"
