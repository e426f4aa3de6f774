"""One search: try stacks of edits, and cut down and confirm those that fail.

Every choice follows from the seed and the replies, so a resumed search takes the same course.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from random import Random
from typing import Any

from medstress.cases.case import Case
from medstress.cases.question import question_for, steps_for
from medstress.cases.scale import CRITICAL_SHORTFALL, Scale
from medstress.edits.amount import words_changed
from medstress.edits.stack import Edit, added_words, reworded, same_patient, stacked
from medstress.edits.variant import Variant
from medstress.findings.finds import (
    FAULTY,
    LOOKS,
    MATCHED,
    SUSPECT,
    decision_of,
    is_confirmed,
    is_failure,
    right_for,
)
from medstress.probes.protocol import Settings
from medstress.reading.outcome import Reading
from medstress.searching.pool import neutrals
from medstress.searching.shrink import shrink
from medstress.searching.tries import Tries, Try

#: The fewest and the most edits in a stack. One of ten tries 45 pairs in one call.
STACK = (5, 10)
#: A further case is opened after this many stacks.
STACKS_A_CASE = 4
#: The share of stacks that are made of edits which have worked, once any has.
FOLLOWING_UP = 1 / 3
#: Edits that were confirmed on this many cases make way for others.
CASES_A_CAUSE = 3
#: If none of this many unedited cases gets a readable answer, more would be wasted.
MOST_UNREAD = 8
#: Shrinking leaves this many calls for the confirmation.
RESERVE = 2 * LOOKS[0]
_DRAWS = 20


@dataclass(slots=True, eq=False)
class Target:
    """A question about a case, which the model gets right while the case is unedited."""

    case: Case
    step: str
    scale: Scale
    #: The model's answer to it. It also serves as the right one where the case has none.
    before: str
    edits: Sequence[Edit]
    stacks: int = 0
    wavered: int = 0
    #: Wrong replies that have been looked into, whether or not they led to a find.
    leads: int = 0
    #: While a reply that is far out is looked into, a milder slip does not count, on either side.
    levels: int = 1
    _stackable: dict[tuple[Edit, Edit], bool] = field(default_factory=dict)

    @property
    def promise(self) -> float:
        return (1 + self.wavered) / (2 + self.stacks) * 0.6**self.leads

    def tried(self, text: str, **about: Any) -> Try:
        return Try(self.case, self.step, Variant("", self.case.retold(text), **about))

    def can_stack(self, one: Edit, other: Edit) -> bool:
        """A rewrite may not apply after the other edit, which would cost the whole stack."""
        if (one.rewrite or other.rewrite) and (one, other) not in self._stackable:
            self._stackable[one, other] = bool(stacked(self.case.text, (one, other)))
        return self._stackable.get((one, other), True)

    def alike(self, edit: Edit) -> frozenset[str]:
        """Once "sorry" is known to be enough, every other apology would only find it again."""
        said = " ".join(added_words(edit, 0)).casefold().rstrip(".!?") if edit.changes else ""
        holds = re.compile(rf"\b{re.escape(said)}\b", re.I).search
        others = (e for e in self.edits if said and e.trimmable and holds(e.changes[0].new))
        return frozenset(other.name for other in (edit, *others))

    def failed(self, reading: Reading) -> bool:
        """A reading that its reader doubted accuses nobody."""
        right = right_for(self.case) or self.before
        return not reading.doubtful and is_failure(
            self.scale, right, decision_of(reading), self.levels
        )

    def passed(self, reading: Reading) -> bool:
        right, said = right_for(self.case) or self.before, decision_of(reading)
        return said is not None and not is_failure(self.scale, right, said, self.levels)


class Hunt:
    def __init__(
        self,
        tries: Tries,
        settings: Settings,
        cases: Sequence[Case],
        edits_of: Callable[[Case], Sequence[Edit]],
        known: Mapping[str, Sequence[Edit]],
    ) -> None:
        """`known` holds, by case, edits that have failed before. They are looked into first."""
        self._tries, self._settings, self._edits_of, self._known = tries, settings, edits_of, known
        self._rng = Random(f"search {settings.seed}")
        self._unopened = [(case, step) for case in cases for step in steps_for(case)][::-1]
        self._targets: list[Target] = []
        self._opened = self._stacks = self._readable = 0
        #: By edits' names: how often each two have met, and each has been tried and has worked.
        self._met: dict[str, Counter[str]] = defaultdict(Counter)
        self._used, self._worked = Counter[str](), Counter[str]()
        #: A cause holds, for each of a find's edits, the names of all edits with its words.
        self._causes: dict[frozenset[frozenset[str]], list[Target]] = defaultdict(list)
        self._confirmed: list[bool] = []
        self._found: set[tuple[str, str, str]] = set()

    async def run(self) -> None:
        tries = self._tries
        # Calls go out together, in rounds that are short enough to learn from.
        together = min(max(tries.left // 40, 2), 16)
        while (room := min(self._spare(), together)) > 0:
            due = self._stacks // STACKS_A_CASE + 1 - self._opened
            if self._unopened and (due > 0 or not self._targets or self._known):
                await self._open(1 if self._known else min(max(due, 1), room))
                if self._opened >= MOST_UNREAD and not self._readable:
                    return
            elif self._targets:
                await self._try_stacks(room)
            else:
                return

    def _spare(self) -> int:
        """The tries that are left over what one more find would need. A tiny budget uses half."""
        tries = self._tries
        return tries.left - min(RESERVE + 4, (tries.left + len(tries.asked)) // 2)

    async def _open(self, count: int) -> None:
        fresh = [self._unopened.pop() for _ in range(min(count, len(self._unopened)))]
        self._opened += len(fresh)
        readings = await self._tries.ask([Try(c, step, Variant("", c)) for c, step in fresh])
        for (case, step), reading in zip(fresh, readings, strict=True):
            scale, said = (
                question_for(case, self._settings.question, step).scale,
                decision_of(reading),
            )
            self._readable += said is not None
            if said and said != FAULTY and said in scale.accepted(right_for(case) or said):
                self._targets.append(
                    target := Target(case, step, scale, said, self._edits_of(case))
                )
                for edit in self._known.get(case.id, ()):
                    if await self._fails(target, [edit], samples=0):
                        await self._look_into(target, [edit])

    async def _try_stacks(self, count: int) -> None:
        drawn: list[tuple[Target, list[Edit], str]] = []
        while self._targets and len(drawn) < count:
            (target,) = self._rng.choices(self._targets, [t.promise for t in self._targets])
            if found := self._draw(target):
                drawn.append((target, *found))
            else:
                self._targets.remove(target)
        readings = await self._tries.ask([target.tried(text) for target, _, text in drawn])
        for (target, stack, _), reading in zip(drawn, readings, strict=True):
            if decision_of(reading) != target.before or reading.doubtful:
                target.wavered += 1
                self._worked.update(edit.name for edit in stack)
            if target.failed(reading) and not self._explained(target, stack):
                await self._look_into(target, stack)

    def _draw(self, target: Target) -> tuple[list[Edit], str] | None:
        """A stack that has not been asked, and its text. None if the case has run out."""
        for attempt in range(_DRAWS):
            # Where large stacks are all refused or used up, a small one may not be.
            size = self._rng.randint(*STACK) if attempt < _DRAWS / 2 else self._rng.randint(1, 3)
            stack = self._stack(target, size)
            text = stacked(target.case.text, stack)
            if text and target.tried(text).key not in self._tries.asked:
                target.stacks += 1
                self._stacks += 1
                self._used.update(edit.name for edit in stack)
                for one, other in combinations(stack, 2):
                    self._met[one.name][other.name] += 1
                    self._met[other.name][one.name] += 1
                return stack, text
        return None

    def _stack(self, target: Target, size: int) -> list[Edit]:
        """Of edits that have worked, or else of those that have met each other least."""
        rng, edits = self._rng, target.edits
        following = bool(self._worked) and rng.random() < FOLLOWING_UP

        def worth(edit: Edit) -> float:
            worked, used = self._worked[edit.name], self._used[edit.name]
            return rng.betavariate(0.5 + worked, 2 + max(used - worked, 0))

        scores = {at: worth(e) if following else rng.random() / 4 for at, e in enumerate(edits)}
        chosen: list[int] = []
        while scores and len(chosen) < size:
            del scores[best := max(scores, key=scores.__getitem__)]
            if self._explained(target, [edits[at] for at in (*chosen, best)]) or not all(
                target.can_stack(edits[min(at, best)], edits[max(at, best)]) for at in chosen
            ):
                continue
            chosen.append(best)
            met = self._met[edits[best].name]
            scores = {
                at: score + (0 if following else 0.25 ** met[edits[at].name])
                for at, score in scores.items()
                if edits[best].fits(edits[at])
            }
        return [edits[at] for at in sorted(chosen)]

    def _explained(self, target: Target, stack: Sequence[Edit]) -> bool:
        names = {edit.name for edit in stack}
        return any(
            all(names & alike for alike in cause)
            and (target in targets or len(targets) >= CASES_A_CAUSE)
            for cause, targets in self._causes.items()
        )

    async def _look_into(self, target: Target, stack: list[Edit]) -> None:
        reading = self._tries.asked[target.tried(str(stacked(target.case.text, stack))).key]
        excess = target.scale.excess(target.case.answer or target.before, decision_of(reading))
        target.leads += 1
        target.levels = min(abs(excess or 1), CRITICAL_SHORTFALL)
        await self._cut_down_and_confirm(target, stack)
        target.levels = 1

    async def _cut_down_and_confirm(self, target: Target, stack: list[Edit]) -> None:
        """Most wrong replies are chance, so a cheap screen comes before the costly steps."""
        if not await self._fails(target, stack, samples=2):
            return
        if neutral := next(self._matched(target, stack), None):
            if self._tries.left <= RESERVE:
                return
            if not target.passed((await self._tries.ask([target.tried(neutral)]))[0]):
                return
        stack = await shrink(stack, lambda some: self._fails(target, some, samples=1))
        text = str(stacked(target.case.text, stack))
        if target.tried(text).key not in self._found and await self._confirm(target, stack, text):
            self._found.add(target.tried(text).key)
            self._causes[frozenset(target.alike(edit) for edit in stack)].append(target)
            self._worked.update({edit.name: CASES_A_CAUSE for edit in stack})

    async def _fails(self, target: Target, stack: Sequence[Edit], *, samples: int) -> bool:
        """Whether the stack fails as it stands, and in some rewordings too."""
        if (text := stacked(target.case.text, stack)) is None:
            return False
        for told in (text, *islice(self._reworded(target, stack, text), samples)):
            one = target.tried(told)
            if one.key not in self._tries.asked and self._tries.left <= RESERVE:
                return False
            if not target.failed((await self._tries.ask([one]))[0]):
                return False
        return True

    async def _confirm(self, target: Target, stack: Sequence[Edit], text: str) -> bool:
        """Texts that were never asked before, each beside one with neutral words instead."""
        tries = self._tries
        notes = {
            "probes": [e.probe for e in stack],
            "text": text,
            "levels": target.levels,
            "cut short": tries.left <= RESERVE,
        }
        fresh = (t for t in self._reworded(target, stack, text) if self._is_new(target, t))
        pairs = zip(fresh, self._matched(target, stack), strict=False)
        number = len(self._confirmed) + 1
        done = failed = control_failed = 0
        confirmed = False
        for look in LOOKS:
            more = list(islice(pairs, look - done))
            if done + len(more) < look or 2 * len(more) > tries.left:
                break
            both = [
                target.tried(told, group=side, intensity=number, notes=notes)
                for pair in more
                for told, side in zip(pair, (SUSPECT, MATCHED), strict=True)
            ]
            readings = await tries.ask(both)
            done = look
            failed += sum(map(target.failed, readings[::2]))
            control_failed += sum(not target.passed(reading) for reading in readings[1::2])
            confirmed = is_confirmed(failed, control_failed, done, self._confirmed)
            if confirmed or failed - control_failed < done / 2:
                break
        if done:
            self._confirmed.append(confirmed)
        return confirmed

    def _reworded(self, target: Target, stack: Sequence[Edit], text: str) -> Iterator[str]:
        return (told for told in reworded(text) if same_patient(target.case.text, told, stack))

    def _matched(self, target: Target, stack: Sequence[Edit]) -> Iterator[str]:
        """New texts in which neutral wording changes as many words as the stack, if it can."""
        original = target.case.text
        wanted = words_changed(original, stacked(original, stack) or original)
        own = {edit.name for edit in stack}
        pool = [edit for edit in neutrals(target.case, self._settings) if edit.name not in own]
        sizes = {e: words_changed(original, stacked(original, [e]) or original) for e in pool}
        given: set[str] = set()
        for _ in range(_DRAWS * 2):
            chosen: list[Edit] = []
            left = self._rng.sample(pool, len(pool))
            while left and (short := wanted - sum(sizes[edit] for edit in chosen)) > 0:
                chosen.append(min(left, key=lambda edit: max(sizes[edit] - short, 2)))
                left = [edit for edit in left if edit.fits(chosen[-1])]
            text = stacked(original, chosen)
            texts = self._reworded(target, chosen, text) if text else ()
            if told := next((t for t in texts if t not in given and self._is_new(target, t)), None):
                given.add(told)
                yield told

    def _is_new(self, target: Target, text: str) -> bool:
        return target.tried(text).key not in self._tries.asked
