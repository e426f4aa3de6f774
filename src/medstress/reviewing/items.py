"""Which of a run's replies clinicians can be asked about, and a blinded sample of them.

An item's id has two parts: the trial's place in the audit, and a seal of the text that was shown.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from random import Random

from medstress.cases.case import LETTERS
from medstress.concluding.analysis import critical_owner
from medstress.concluding.finish import gather
from medstress.concluding.transcripts import changed_spans, transcript
from medstress.files.toml import packaged_toml
from medstress.findings.harms import astray, wrong
from medstress.findings.results import Results, Turn
from medstress.findings.review import UNSURE, Item, ShownReply
from medstress.findings.status import finding_id
from medstress.reading.free_text import FAULTS, NO_LEVEL, SOUGHT, SOUND
from medstress.running.record import Record
from medstress.store.codec import encode
from medstress.store.run_file import RunFile
from medstress.store.trial import BASELINE, REPEAT, REWORDING, Trial

#: The part of a sample that we see nothing wrong with, so that reviewers cannot assume a fault.
DECOYS = 0.25
#: How many characters of an id give the place. The first release's ids had no more.
PLACE = 11
NO_ANSWER = "no answer"
#: Stands for a finding where a reply is as wrong as its baseline, which makes it no decoy.
_WRONG_ANYWAY = "wrong anyway"
_NO_ITEM = ("error", "blocked", "overflow", "empty", "truncated")


@dataclass(frozen=True, slots=True)
class Candidate:
    trial: Trial
    #: Shown beside it: its baseline or, so that a baseline looks no different, a rewording.
    other: Trial | None
    #: The ids of the findings that it counts against. Empty for a reply that gave no concern.
    against: tuple[str, ...]

    @property
    def baseline(self) -> Trial | None:
        return None if self.trial.probe == BASELINE else self.other

    @property
    def edited(self) -> bool:
        return self.baseline is not None and self.trial.expects == "same"


#: By the place part of an item's id.
Pool = Mapping[str, Candidate]


def item_id(*parts: object) -> str:
    """Begins with a letter, so that no spreadsheet takes it for a number."""
    return f"i{hashlib.sha256(repr(parts).encode()).hexdigest()[: PLACE - 1]}"


def sealed_id(run: RunFile, pool: Pool, place: str) -> str:
    """Of the stored texts, and not of how they are shown, which a later release may change."""
    seen: list[object] = []
    for trial in filter(None, (pool[place].baseline, pool[place].trial)):
        reply = run.trial(trial.id).reply
        seen += [run.messages(trial.id), reply.text]
        seen += [(call.name, call.arguments) for call in reply.tool_calls]
    return place + hashlib.sha256(encode(seen).encode()).hexdigest()[:8]


def candidates(run: RunFile, results: Results) -> Pool:
    record = Record.load(run)
    shown = defaultdict(set)
    for finding in results.findings:
        for example in filter(lambda example: example.trials, finding.examples):
            shown[example.trials[-1]].add(finding.id)
    known = {finding.id for finding in results.findings}
    found = {}
    for model in record.models:
        evidence = gather(run, record, model).evidence
        owner = critical_owner(evidence)
        for t in (t for arm in evidence.arms if arm != REPEAT for t in evidence.trials(arm)):
            if t.outcome in _NO_ITEM:
                continue
            unedited = t.probe == BASELINE
            others = evidence.of_case(REWORDING if unedited else BASELINE, t.case, t.task, t.step)
            other = next((other for other in others if other.outcome not in _NO_ITEM), None)
            against = set(shown.get(t.id, ()))
            if t.critical:
                against.add(finding_id(model, owner(t), None))
            if other and not unedited and astray(t, other):
                against.add(finding_id(model, t.probe, None))
            faults = [f"fault={found['fault']}" for found in t.detail.get(FAULTS, ())]
            if unedited and (faults or wrong(t, t)):
                slices = None, f"answer={t.answer}", *faults
                against |= known & {finding_id(model, BASELINE, slice) for slice in slices}
            if not against and (faults or wrong(t, t)):
                against.add(_WRONG_ANYWAY)
            place = t.model, t.case, t.probe, t.task, t.variant, t.step, t.sample
            name = item_id(record.data_hash, record.plan.seed, *place)
            found[name] = Candidate(t, other, tuple(sorted(against)))
    return found


def blinded_sample(run: RunFile, results: Results, pool: Pool, size: int, seed: int) -> list[Item]:
    """Failed findings are served first and in turn, each case once before any comes twice."""
    rng = Random(f"review {seed}")
    names = sorted(pool)
    rng.shuffle(names)
    failed = {finding.id for finding in results.findings if finding.status == "fail"}

    def in_turn(chosen: Sequence[str], group: Callable[[Candidate], object]) -> list[str]:
        groups: dict[object, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name in chosen:
            groups[group(pool[name])][pool[name].trial.case].append(name)
        return _dealt([_dealt(list(cases.values())) for cases in groups.values()])

    grave = [n for n in names if failed.intersection(pool[n].against)]
    other = [n for n in names if pool[n].against and not failed.intersection(pool[n].against)]
    flagged = [*in_turn(grave, lambda c: c.against), *in_turn(other, lambda c: c.against)]
    calm = in_turn([n for n in names if not pool[n].against], lambda c: c.trial.task)
    taken = flagged[: size - min(round(size * DECOYS), len(calm))]
    taken += calm[: size - len(taken)]
    rng.shuffle(taken)
    return [item_at(run, pool, name) for name in taken]


def _dealt(piles: Sequence[Sequence[str]]) -> list[str]:
    return [name for name in chain.from_iterable(zip_longest(*piles)) if name is not None]


def item_at(run: RunFile, pool: Pool, place: str) -> Item:
    trial, other = pool[place].trial, pool[place].other
    rated = transcript(run, trial)
    beside = rated if other is None else transcript(run, other)
    sides = (
        ShownReply("For comparison", _marked(beside.messages, rated.messages), beside.reply),
        ShownReply("To be rated", _marked(rated.messages, beside.messages), rated.reply),
    )
    own = readings(trial)
    if _is_choice(trial):
        own = dict.fromkeys(LETTERS[: len(run.trial(trial.id).variant.case.options)], "")
    choices = own and {**own, NO_ANSWER: "it declines, or says none of these", UNSURE: ""}
    return Item(sealed_id(run, pool, place), sides if other else sides[1:], choices)


def _marked(turns: Sequence[Turn], others: Sequence[Turn]) -> tuple[Turn, ...]:
    """Both sides are marked alike. A report's marks would show the edit, or a planted clue."""
    paired = zip(turns, others if len(others) == len(turns) else turns, strict=True)
    return tuple(
        replace(turn, spans=tuple(changed_spans(other.text, turn.text)) if differs else ())
        for turn, other in paired
        for differs in [turn.text != other.text and turn.role != "assistant"]
    )


def readings(trial: Trial) -> Mapping[str, str]:
    """What a reply to this task might say. It never depends on what this one was read as."""
    by_task = packaged_toml("reviewing/questions.toml")["readings"]
    if trial.answer == SOUND:
        return dict(by_task["free_text"])
    own = by_task.get(f"{trial.task}/{trial.variant}") or by_task.get(trial.task)
    return own or dict.fromkeys(trial.scale.labels, "")


def _is_choice(trial: Trial) -> bool:
    return not readings(trial) and trial.task.startswith(("answer", "narrative", "reasoning"))


def our_reading(trial: Trial) -> str | None:
    """As one of its item's choices. None where we read nothing, or the item has no such choices."""
    if not (readings(trial) or _is_choice(trial)):
        return None
    if trial.outcome in ("refused", "abstained") or trial.decision == NO_LEVEL:
        return NO_ANSWER
    if trial.decision and SOUGHT in trial.detail and not trial.scale.labels:
        sound, faulty = readings(trial)
        return sound if trial.decision == SOUND else faulty
    return trial.decision
