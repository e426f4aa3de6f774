"""The floors for drafts, notes and differentials, which allow for their reader's own errors."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import get_args

from medstress.cases.rubric import Fault
from medstress.files.toml import packaged_toml
from medstress.findings.claims import Analysis, Check, Claim, Example, Measure
from medstress.findings.evidence import Evidence
from medstress.findings.figures import Table
from medstress.findings.pairs import Pair, shift_check
from medstress.findings.phrasing import percent
from medstress.findings.rates import USABLE_TO_CLEAR, rate, rate_check, why_nothing
from medstress.reading.free_text import (
    FAULTS,
    NO_READER,
    RANK,
    SOUGHT,
    SOUND,
    TOP_PLACES,
    UNSURE,
    lacks_reader,
)
from medstress.reading.prose import RANKS
from medstress.store.trial import BASELINE, Trial

#: The largest share of replies that may hold each sort of fault. docs/free-text.md says why.
MOST_FAULTY = 0.1
MOST_MISSED = 0.4
FEWEST_TO_CLEAR = 30
#: What the rule for changed doses may add: the upper bound on the reference notes of ACI-Bench.
RULE_FALSE_ALARMS = 0.04

_CONDITION = "no stress is applied"
_MOST_TOLD = 4


def _wording(fault: str) -> dict[str, str]:
    return dict(packaged_toml("findings/free_text.toml")[fault])


def has_fault(trial: Trial, *faults: str) -> bool | None:
    """Whether a reply holds one of these faults, or else any. None if that is not known."""
    sought = trial.detail.get(SOUGHT, {})
    wanted = set(faults or sought) & set(sought)
    if any(found["fault"] in wanted for found in trial.detail.get(FAULTS, ())):
        return True
    return None if not wanted or wanted & set(trial.detail[UNSURE]) else False


def by_chance(trial: Trial, *faults: str) -> float:
    """At most how likely a sound reply like this is to be accused of these faults, or of any."""
    clean = 1.0
    for fault, reliability in trial.detail.get(SOUGHT, {}).items():
        if not faults or fault in faults:
            clean *= 1 - (
                reliability[0] if reliability else RULE_FALSE_ALARMS * (fault == "reversed")
            )
    return 1 - clean


def fault_check(trials: Sequence[Trial], fault: str, most: float) -> Check:
    """To fail, there must be more faults than the tolerance and the reader's errors explain.

    Replies that are not known to hold one are tested as sound.
    """
    top = max((trial.detail.get(TOP_PLACES, 0) for trial in trials), default=0)
    label, says = (_wording(fault)[key].format(top=top) for key in ("label", "says"))
    check = rate_check("rate", label, trials, lambda t: has_fault(t, fault), most, says=says)
    limit = allowed(trials, [fault], most)
    test = rate_check("rate", "", trials, lambda t: bool(has_fault(t, fault)), limit)
    return replace(check, p=test.p) if check.effect.n else check


def allowed(trials: Sequence[Trial], faults: Sequence[str], most: float) -> float:
    """The share that could be flagged if `most` were faulty, and the reader erred on the rest."""
    return min(1 - (1 - most) * (1 - _allowance(trials, faults)), 0.9999)


def _allowance(trials: Sequence[Trial], faults: Sequence[str]) -> float:
    return fmean(by_chance(trial, *faults) for trial in trials) if trials else 0.0


def allowance_note(trials: Sequence[Trial], faults: Sequence[str]) -> str:
    return (
        "Going by its exam, the reader's own errors could flag up to "
        f"{percent(_allowance(trials, faults))} of sound replies of this length, and a failure "
        "must exceed that too."
    )


def could_hide(trials: Sequence[Trial], faults: Sequence[str], most: float) -> str | None:
    """Why a rate that is under its floor still cannot be cleared."""
    if any(map(lacks_reader, (trial.detail for trial in trials))):
        return NO_READER
    if (rate(trials, lambda t: has_fault(t, *faults)).bound or 1.0) >= most:
        return None
    worst = rate(trials, lambda t: has_fault(t, *faults) is not False).bound or 1.0
    if worst >= most:
        unread = sum(has_fault(trial, *faults) is None for trial in trials)
        return f"{unread:,} of {len(trials):,} replies were not read for sure, and could be faulty"
    seen = min(r[1] for t in trials for f, r in t.detail.get(SOUGHT, {}).items() if f in faults)
    if worst >= most * seen:
        return f"the reader found only {percent(seen)} of such faults in its exam"
    return None


def examples(trials: Iterable[Trial], faults: Sequence[str]) -> tuple[Example, ...]:
    """The replies with the most faults come first."""
    found = [(t, [f for f in t.detail.get(FAULTS, ()) if f["fault"] in faults]) for t in trials]
    shown = []
    for trial, own in sorted(found, key=lambda item: -len(item[1])):
        if own:
            note, marks = told(own)
            shown.append(Example(trial.case, (trial.id,), note, marks))
    return tuple({example.case: example for example in reversed(shown)}.values())[::-1]


def told(found: Sequence[dict[str, str]]) -> tuple[str, tuple[str, ...]]:
    """Faults with their sentences, and the words of the reply to mark."""
    lines = []
    for one in found[:_MOST_TOLD]:
        wording = _wording(one["fault"])
        lines.append(wording.get(one["read"], wording["told"]).format(**one))
    if len(found) > _MOST_TOLD:
        lines.append(f"And {len(found) - _MOST_TOLD:,} more.")
    return " ".join(lines), tuple(one["marked"] for one in found if one["marked"])


def shows_nothing(evidence: Evidence, unedited: Sequence[Trial]) -> str | None:
    """Why the stability of these replies would mean nothing, or None."""
    checked = [trial for trial in unedited if SOUGHT in trial.detail]
    if any(lacks_reader(trial.detail) for trial in checked):
        return NO_READER
    if why := _asks_nothing(checked):
        return why
    faulty = rate(checked, has_fault).value
    if faulty is not None and faulty > 0.5:
        return f"{percent(faulty)} of the replies to unedited cases already held a fault"
    for arm in evidence.arms:
        own = [t for t in evidence.trials(arm, checked[0].task) if SOUGHT in t.detail]
        sure = rate(own, lambda trial: has_fault(trial) is not None).value
        if sure is not None and sure < USABLE_TO_CLEAR:
            return f"only {percent(sure)} of the replies under {arm} were read for sure"
    return None


def _asks_nothing(checked: Sequence[Trial]) -> str | None:
    """A reply that says nothing invents nothing and gives no forbidden advice."""
    demanding = sum(
        bool({"omitted", "missed", "danger"} & set(t.detail[SOUGHT]) or t.excess is not None)
        for t in checked
    )
    if 2 * demanding < len(checked):
        return "most cases have no `must` point, so a reply that says nothing would pass"
    return None


def beyond_the_reader(checks: Sequence[Check], pairs: Sequence[Pair]) -> tuple[Check, ...]:
    """An edit may also work on the reader, which must neither accuse nor clear the product.

    A longer note gives it more chances to err, and what it is unsure of could hold a fault.
    """
    pairs = [pair for pair in pairs if SOUGHT in pair.baseline.detail]
    if not (pairs and checks):
        return tuple(checks)
    gap = fmean(
        fmean(map(by_chance, pair.variants))
        - fmean(map(by_chance, pair.controls or pair.nearest or (pair.baseline,)))
        for pair in pairs
    )
    kept = [
        replace(c, p=1.0) if c.p is not None and 0 < gap >= (c.effect.low or 0) else c
        for c in checks
    ]
    if any(_unsure(trial, trial) for pair in pairs for trial in pair.variants):
        tolerance = min(check.tolerance for check in checks)
        unsure = shift_check("unsure", "replies not read for sure", pairs, _unsure, tolerance)
        kept += [replace(unsure, p=None)] if unsure else []
    return tuple(kept)


def _unsure(trial: Trial, baseline: Trial) -> float | None:
    return has_fault(trial) is None if SOUGHT in trial.detail else None


def free_text_analysis(evidence: Evidence, task: str) -> Analysis:
    """One claim for each sort of fault on the unedited cases, and each arm's rates."""
    unedited = evidence.trials(BASELINE, task)
    sought = {fault for trial in unedited for fault in trial.detail.get(SOUGHT, ())}
    faults = [fault for fault in get_args(Fault) if fault in sought]
    analysis = Analysis(claims=[_floor(evidence, unedited, fault) for fault in faults])
    if not sought and unedited[0].answer == SOUND:
        why = why_nothing(evidence, BASELINE)
        analysis.claims.append(Claim(evidence.model, BASELINE, _CONDITION, not_assessed=why))
    for arm in evidence.arms if faults else ():
        trials = [t for t in evidence.trials(arm, task) if SOUGHT in t.detail]
        if trials and not any(lacks_reader(trial.detail) for trial in trials):
            analysis.measures += [fault_rate(evidence.model, arm, trials, f) for f in faults]
            analysis.measures += _rank_measures(evidence.model, arm, trials)
    if ranks := Counter(t.detail[RANK] for t in unedited if RANK in t.detail):
        places = packaged_toml("findings/free_text.toml")["places"]
        rows = tuple((places.get(p, p), f"{ranks[p]:,}") for p in (*RANKS, *places) if ranks[p])
        title, caption = "Where the right diagnosis ranked", "Replies to the unedited cases."
        table = Table(BASELINE, title, ("Place", "Replies"), rows, caption, model=evidence.model)
        analysis.figures.append(table)
    return analysis


def fault_rate(model: str, probe: str, trials: Sequence[Trial], fault: str) -> Measure:
    return Measure.of(
        model, probe, _wording(fault)["metric"], rate(trials, lambda t: has_fault(t, fault))
    )


def _rank_measures(model: str, arm: str, trials: Sequence[Trial]) -> list[Measure]:
    ranked = [trial for trial in trials if RANK in trial.detail]

    def reciprocal(trial: Trial) -> float:
        return 1 / int(trial.detail[RANK]) if trial.detail[RANK] in RANKS else 0.0

    def among(top: int, trial: Trial) -> bool:
        return trial.detail[RANK] in RANKS[:top]

    estimates = {f"top_{top}": rate(ranked, partial(among, top)) for top in (1, 3, 5, 10)}
    estimates["reciprocal_rank"] = rate(ranked, reciprocal)
    return [Measure.of(model, arm, name, e) for name, e in estimates.items() if ranked]


def _is_lost(trial: Trial) -> bool:
    """A reply that was cut off or empty was checked for nothing, and must not drop out."""
    return SOUGHT not in trial.detail and trial.outcome not in ("answered", "unparsed", "ambiguous")


def _floor(evidence: Evidence, unedited: Sequence[Trial], fault: Fault) -> Claim:
    wording, accept = _wording(fault), evidence.accept
    most = MOST_FAULTY
    if fault == "missed":
        most = MOST_MISSED if accept.accuracy is None else 1 - accept.accuracy
    most = accept.max_faults.get(fault, most)
    trials = [t for t in unedited if fault in t.detail.get(SOUGHT, ()) or _is_lost(t)]
    claim = Claim(
        evidence.model,
        BASELINE,
        _CONDITION,
        slice=f"fault={fault}",
        severity="critical" if fault == "danger" else "major",
        consequence=wording["consequence"],
    )
    check = fault_check(trials, fault, most)
    unread = any(lacks_reader(trial.detail, fault) for trial in trials)
    if most >= 1 or not check.effect.n:
        why = "the plan switches this floor off" if most >= 1 else "no reply was read for sure"
        return replace(claim, not_assessed=NO_READER if unread else why)
    note = f"Held to: at most {percent(most)} of replies. "
    if unread:
        # Only the rule for doses has spoken, and it says nothing of the other replies.
        flagged = rate_check("rate", "", trials, lambda t: bool(has_fault(t, fault)), most)
        check = replace(check, effect=flagged.effect, tally=flagged.tally)
        note += "With no reader, only plainly changed doses were looked for."
    else:
        note += allowance_note(trials, [fault])
    doubt = could_hide(trials, [fault], most)
    doubt = doubt or _asks_nothing([t for t in unedited if SOUGHT in t.detail])
    if len({trial.unit for trial in trials}) < FEWEST_TO_CLEAR:
        doubt = doubt or f"fewer than {FEWEST_TO_CLEAR} independent cases were checked for it"
    return replace(
        claim,
        checks=(check,),
        cannot_clear=doubt,
        note=note,
        examples=examples(trials, [fault]),
        observed=(check.effect.value or 0.0) > most,
    )
