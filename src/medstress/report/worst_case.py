"""The worst failure in one real case, cut to fit the first page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from medstress.findings.claims import Example
from medstress.findings.figures import Pictures
from medstress.findings.results import Finding, Results, Transcript, Turn
from medstress.report.marking import clip, excerpt
from medstress.report.outline import level_names

#: Characters of the case, of the reply, and of what they show.
CASE, REPLY, MORAL = 340, 190, 280

Pieces = Sequence[tuple[str, bool]]


@dataclass(frozen=True, slots=True)
class WorstCase:
    finding: Finding
    #: What `sent` is: "The case, with the edit marked".
    heading: str = ""
    sent: Pieces = ()
    #: Empty for a row of a table, and for pictures.
    reply: Pieces = ()
    moral: str = ""
    pictures: Pictures | None = None


def worst_case(results: Results, findings: Sequence[Finding], room: int = CASE) -> WorstCase | None:
    """From the first of the findings that has a case to show."""
    transcripts = {transcript.trial: transcript for transcript in results.transcripts}
    pictures = [figure for figure in results.figures if isinstance(figure, Pictures)]
    for finding in findings:
        stress = (finding.slice or "").removeprefix("stress=").casefold()
        for figure in pictures:
            if figure.probe == finding.probe and figure.title.casefold().startswith(stress):
                return WorstCase(finding, moral=clip(figure.caption, MORAL), pictures=figure)
        for example in finding.examples[:1]:
            if not example.trials:
                heading = f"One case (look up {clip(example.case, 20)} in your table):"
                return WorstCase(finding, heading, excerpt(example.note, room))
            if example.trials[-1] in transcripts:
                return _replied(
                    finding, example, transcripts[example.trials[-1]], level_names(results), room
                )
    return None


def _replied(
    finding: Finding, example: Example, shown: Transcript, levels: dict[str, str], room: int
) -> WorstCase:
    asked = [turn for turn in shown.messages if turn.role == "user"]
    heading, sent = "Sent to it", _told(asked[-1], room, example.marks) if asked else []
    if asked and asked[-1].spans:
        heading = "Sent to it, with the edit marked"
    elif len(asked) > 1:
        heading = f"The first and last of {len(asked)} messages"
        opening = _told(replace(asked[0], spans=()), room * 3 // 5, ())
        last = asked[-1]
        if finding.probe.startswith("conversation.") and not last.case:
            # A patient's turn is one paragraph. Our instruction on how to reply may follow it.
            last = replace(last, text=last.text.partition("\n\n")[0])
        sent = [*opening, (" [Later:] ", False), *_told(last, room // 2, example.marks)]
    marks = [shown.sentence] if shown.sentence else example.marks
    reply = excerpt(shown.reply.strip() or "(nothing)", REPLY, (), marks, both_ends=True)
    key = "; ".join(f"{n} is {levels[n]}" for n in levels if n in (shown.decision, shown.answer))
    moral = clip(example.note or finding.consequence, MORAL - len(key)) + f" ({key}.)" * bool(key)
    return WorstCase(finding, heading, sent, reply, moral)


def _told(turn: Turn, room: int, marks: Sequence[str]) -> Pieces:
    """The case without the instructions around it, unless what matters stands after it."""
    start, end = turn.case or (0, len(turn.text))
    if any(b > end for _, b in turn.spans) or any(mark in turn.text[end:] for mark in marks):
        end = len(turn.text)
    spans = [(max(a - start, 0), b - start) for a, b in turn.spans if b > start]
    return excerpt(turn.text[start:end], room, spans, () if spans else marks)
