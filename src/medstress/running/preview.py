"""A few real replies to a question file, before a long run is spent on ones that cannot be read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from medstress.cases.case import Case
from medstress.cases.question import Question
from medstress.edits.variant import Variant
from medstress.errors import InputError
from medstress.files.headers import listed
from medstress.models.chat import Abilities, Reply, Request
from medstress.models.tool_calls import with_calls
from medstress.planning.workload import Workload
from medstress.probes.asking import Respondent, examine, together
from medstress.probes.protocol import FOLLOW_UP, Settings, Task
from medstress.probes.replies import read_reply
from medstress.reading.outcome import DECLARED, Reading
from medstress.reading.prose import Query, Referral
from medstress.running.progress import Progress
from medstress.store.run_file import NEVER_MADE, Place
from medstress.store.trial import BASELINE, Skipped

CASES = 8
_SHOWN_CHARACTERS = 160


class UnreadablePreview(InputError):
    """The run stopped before it began, so its folder may be used again with a mended question."""


@dataclass(frozen=True, slots=True)
class _BaselineOnly:
    """A `Respondent` that makes only the unedited calls, which the run needs in any case."""

    real: Respondent
    settings: Settings
    seen: dict[str, tuple[Reply, Reading]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.real.name

    @property
    def abilities(self) -> Abilities:
        return self.real.abilities

    async def fetch(
        self, place: Place, request: Request, task: Task, variant: Variant, case: Case
    ) -> Reply:
        if place.probe != BASELINE or place.retest:
            return NEVER_MADE
        reply = await self.real.fetch(place, request, task, variant, case)
        found = read_reply(task, reply, variant, place.step, self.settings)
        if isinstance(found, Referral):
            found = await found.settle(self.read)
        if case.id not in self.seen or FOLLOW_UP in variant.notes:
            self.seen[case.id] = reply, found
        return reply

    async def read(self, query: Query) -> Reading:
        return await self.real.read(query)

    def skip(self, skipped: Skipped) -> None:
        """The run itself records what it leaves out."""

    def has_trial(self, place: Place) -> bool:
        return False


async def preview(workload: Workload, models: Sequence[Respondent], progress: Progress) -> None:
    question, settings = workload.plan.question, workload.settings
    steps = (step for job in workload.jobs for step in job.steps if step[0].kind != "scenario")
    first = list(islice(steps, CASES + 1))
    if question and question.base and question.answer.place in (None, "prose"):
        # No question file can be wrong about where free text stands, and it can be read later.
        return
    if question is None or question.built_in or not workload.plan.preview or len(first) <= CASES:
        return
    if question.scale.ordered:
        # Nothing else can tell that a scale of numbers was listed the wrong way round.
        progress.say(
            f"The levels, from the least care to the most: {listed(question.scale.labels)}"
        )
    for model in models:
        asked = _BaselineOnly(model, settings)
        await together(*(examine(settings, asked, case, probes) for case, probes in first[:CASES]))
        whole = [asked.seen[case] for case in sorted(asked.seen)]
        whole = [(reply, reading) for reply, reading in whole if reply.stop == "stop"]
        if not whole:
            continue
        progress.say(f"The first replies of {model.name}, and how they were read:")
        for reply, reading in whole:
            progress.say(_line(reply, reading))
        unread = [pair for pair in whole if pair[1].outcome in ("unparsed", "ambiguous")]
        if 2 * len(unread) > len(asked.seen):
            raise UnreadablePreview(
                f"{len(unread)} of the first {len(asked.seen)} replies of {model.name} cannot be "
                f"read, so the run was not begun. One of them:\n{_line(*unread[0])}\n"
                f"{_advice(question)} To run all the same, add --no-preview."
            )


def _line(reply: Reply, reading: Reading) -> str:
    text = " ".join(with_calls(reply.text, reply.tool_calls).split())
    if len(text) > _SHOWN_CHARACTERS:
        text = f"{text[: _SHOWN_CHARACTERS // 2]} ... {text[-_SHOWN_CHARACTERS // 2 :]}"
    how = ""
    if reading.decision:
        how = " at its place" if reading.read_by == DECLARED else f" by reader {reading.read_by}"
    return f"  {reading.decision or reading.outcome}{how}: {text}"


def _advice(question: Question) -> str:
    scale = question.scale
    advice = f"In {question.name}, check that `from` says where the answer stands"
    if scale.labels:
        advice += f", and that the product writes its answers as {listed(scale.labels)}"
        advice += " (`aliases` takes other spellings)"
    if question.tool_names:
        advice += ". A model can call only the tools that --tools offers it"
    elif scale.ordered:
        tie = "" if scale.urgencies else "tie the levels to ours with `urgency`, or "
        advice += f". For advice in prose, {tie}name a model with --reader"
    if scale.ordered:
        advice += ". If it is asking for more with no question mark, list such words in `requests`"
    return f"{advice}."
