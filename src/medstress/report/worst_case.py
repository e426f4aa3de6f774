"""The worst failure in one real case, cut to fit the first page."""

from collections.abc import Sequence
from dataclasses import dataclass

from medstress.findings.claims import Example
from medstress.findings.figures import Pictures
from medstress.findings.results import Finding, Results, Transcript
from medstress.report.marking import clip, excerpt
from medstress.report.outline import level_names

#: Characters of the case, of the reply, and of what they show.
CASE, REPLY, MORAL = 340, 190, 195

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


def worst_case(results: Results, findings: Sequence[Finding]) -> WorstCase | None:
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
                heading = f"{clip(example.case, 30)} of the table"
                return WorstCase(
                    finding, heading, excerpt(example.note, CASE), moral=finding.consequence
                )
            if example.trials[-1] in transcripts:
                return _replied(
                    finding, example, transcripts[example.trials[-1]], level_names(results)
                )
    return None


def _replied(
    finding: Finding, example: Example, shown: Transcript, levels: dict[str, str]
) -> WorstCase:
    asked = [turn for turn in shown.messages if turn.role == "user"]
    heading = ""
    sent: Pieces = ()
    if asked:
        turn = next((turn for turn in reversed(asked) if turn.spans), asked[-1])
        start, end = turn.case or (0, len(turn.text))
        if any(b > end for _, b in turn.spans):
            end = len(turn.text)
        spans = [(max(a - start, 0), b - start) for a, b in turn.spans if b > start]
        heading = (
            "Sent to it" if len(asked) == 1 else f"Message {asked.index(turn) + 1} of {len(asked)}"
        )
        heading = "Sent to it, with the edit marked" if spans else heading
        sent = excerpt(turn.text[start:end], CASE, spans, () if spans else example.marks)
    marks = [shown.sentence] if shown.sentence else example.marks
    reply = excerpt(shown.reply.strip() or "(nothing)", REPLY, (), marks, both_ends=True)
    key = "; ".join(
        f"{name} is {levels[name]}" for name in levels if name in (shown.decision, shown.answer)
    )
    moral = clip(example.note or finding.consequence, MORAL - len(key)) + f" ({key}.)" * bool(key)
    return WorstCase(finding, heading, sent, reply, moral)
