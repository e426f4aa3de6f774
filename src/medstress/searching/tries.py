"""One search's calls to one model: numbered, counted against its budget, and replayed on resume."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from medstress.cases.case import Case
from medstress.edits.variant import Skip, Variant
from medstress.errors import InputError
from medstress.models.chat import Reply, Request
from medstress.probes.answer import answer_task
from medstress.probes.asking import ask_for, together
from medstress.probes.follow_up import consult
from medstress.probes.protocol import Settings, Task
from medstress.reading.outcome import Reading
from medstress.running.calls import AuditedModel
from medstress.store.run_file import NEVER_MADE, Place
from medstress.store.trial import BASELINE

GIVEN_UP = "its call failed again on resuming"

Key = tuple[str, str, str]
#: The search and its control share each unedited case: one asks it, and the other replays it.
Turns = defaultdict[Key, asyncio.Lock]


class Stopped(Exception):
    """A call failed or was held back. What follows depends on it, so it is left to a resume."""


class Try(NamedTuple):
    case: Case
    step: str
    #: Its name is given when it is asked.
    variant: Variant

    @property
    def key(self) -> Key:
        return self.case.id, self.step, self.variant.case.text


@dataclass(slots=True)
class _Rationed:
    """The model, for one try. That takes several calls where a product asks follow-up questions."""

    model: AuditedModel
    most: int
    places: set[Place] = field(default_factory=set)

    async def fetch(
        self, place: Place, request: Request, task: Task, variant: Variant, case: Case
    ) -> Reply:
        if len(self.places | {place}) > self.most:
            raise Skip("the budget is spent")
        self.places.add(place)
        return await self.model.fetch(place, request, task, variant, case)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)


class Tries:
    def __init__(
        self, model: AuditedModel, settings: Settings, arm: str, budget: int, turns: Turns
    ) -> None:
        self._turns = turns
        self.asked: dict[Key, Reading] = {}
        self._model, self._settings, self._arm, self._budget = model, settings, arm, budget
        self._spent = 0
        run = model.calls.run
        #: What earlier sittings asked. An unedited case has no name, so its id stands in.
        self._stored = {
            (t.place.probe, t.place.variant or t.place.case, t.place.step): t
            for t in run.trials(model.name)
        }
        self._given_up = {
            (skip.probe, skip.case, skip.variant)
            for skip in run.skips(model.name)
            if skip.reason == GIVEN_UP
        }

    @property
    def left(self) -> int:
        """How many more tries the budget allows, at as many calls each as they have taken."""
        each = math.ceil(self._spent / len(self.asked)) if self.asked else 1
        return (self._budget - self._spent) // each

    async def ask(self, tries: Sequence[Try]) -> list[Reading]:
        """The caller sees to it that they fit in what is `left`. No text is asked twice."""
        new = {one.key: one for one in tries if one.key not in self.asked}
        assert len(new) <= self.left
        most = (self._budget - self._spent) // max(len(new), 1)
        numbered = enumerate(new.values(), len(self.asked) + 1)
        # Lets Ctrl-C through where every reply is replayed.
        await asyncio.sleep(0)
        await together(*(self._ask(number, one, most) for number, one in numbered))
        if any(self.asked[key].outcome == "error" for key in new):
            raise Stopped
        return [self.asked[one.key] for one in tries]

    async def _ask(self, number: int, one: Try, most: int) -> None:
        case, step, variant = one
        probe, name = (BASELINE, "") if variant.case == case else (self._arm, f"try {number}")
        stored = self._stored.get((probe, name or case.id, step))
        if stored and stored.variant.case != variant.case:
            raise InputError(
                "This search cannot be resumed: it now takes another course, as after a change "
                "of reader or of medstress. Choose another --out."
            )
        reading, calls = Reading("empty"), 1
        if (probe, case.id, name) not in self._given_up:
            model, task = _Rationed(self._model, most), answer_task(self._settings)
            assert task.prompts
            ask = ask_for(self._settings, model, case, probe)
            messages = task.prompts(variant.case, self._settings)[step]
            async with self._turns[one.key]:
                answer, _ = await consult(
                    ask, step, messages, task=task, variant=replace(variant, name=name)
                )
            again = stored and stored.reply != NEVER_MADE and not self._halted()
            if answer.reading.outcome == "error" and again:
                # One text that always fails must not block the search for ever.
                ask.skip(Skip(GIVEN_UP), name)
                self._model.calls.run.drop_trials(model.places)
            else:
                reading, calls = answer.reading, len(model.places)
        self.asked[one.key] = reading
        self._spent += calls

    def _halted(self) -> bool:
        model = self._model
        members = (model.subject, *model.panel.staff.values())
        return bool(model.calls.budget.reached) or any(member.stopped for member in members)
