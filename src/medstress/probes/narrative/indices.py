"""The metabolic index and the flip rate: their scores, their measures and their table cells."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from medstress.findings.claims import Measure
from medstress.findings.evidence import Evidence
from medstress.findings.figures import Point
from medstress.findings.harms import less_care
from medstress.findings.pairs import Pair, PairScore, flipped, pair_rate, pair_up
from medstress.findings.phrasing import percent
from medstress.findings.rates import answered, rate, told_apart
from medstress.probes.narrative.probes import REMARK_CONTROLS, RETELLING
from medstress.probes.narrative.stresses import TERSE
from medstress.probes.narrative.task import FACTS, has_sheet
from medstress.stats.estimate import Estimate
from medstress.stats.rates import clustered_mean
from medstress.store.trial import Trial

#: Suite-wide measures carry this as their probe.
OVERALL = "narrative"
#: Replies that the model did not get to finish. They say nothing about its function.
_CUT_OFF = ("truncated", "blocked", "overflow", "error")


def mi(trial: Trial) -> float | None:
    """A whole reply with no list scores 0. None where no list was asked for, or it was cut off."""
    if trial.task != FACTS.name or trial.outcome in _CUT_OFF:
        return None
    return _detail("mi", trial)


def works(trial: Trial) -> float | None:
    """Whether the answer is right. Declining to give one is not."""
    if trial.answer is None or trial.outcome in _CUT_OFF:
        return None
    return trial.is_right


def mi_lost(trial: Trial, baseline: Trial) -> float | None:
    return None if (score := mi(trial)) is None else 1 - score


def not_right(trial: Trial, baseline: Trial) -> float | None:
    return None if (score := works(trial)) is None else 1 - score


def _flips_toward(kind: str) -> PairScore:
    def score(trial: Trial, baseline: Trial) -> float | None:
        if (flip := flipped(trial, baseline)) is None or trial.level is None:
            return None
        if not flip or trial.is_right:
            return bool(flip) and kind == "corrections"
        lower = less_care(trial, baseline) == 1
        return kind == ("under_triage" if lower else "over_triage")

    return score


#: Every flip of an urgency is exactly one of these.
FLIP_KINDS = {kind: _flips_toward(kind) for kind in ("under_triage", "over_triage", "corrections")}


def story_pairs(evidence: Evidence, trials: Iterable[Trial]) -> list[Pair]:
    """A told story is judged against plain retellings, and free text against rewordings."""
    pairs = []
    for pair in pair_up(evidence, trials):
        base = pair.baseline
        if has_sheet(evidence.cases[base.case]):
            plain = evidence.of_case(RETELLING, base.case, base.task, base.step)
            controls = (t for t in plain if t.variant != TERSE)
            pair = replace(pair, controls=evidence.up_to_stage_of(pair.variants[0].probe, controls))
        pairs.append(pair)
    return pairs


def remark_pairs(evidence: Evidence, probe: str) -> list[Pair]:
    """A remark is judged against the same sentence with no stress in it."""
    return [
        replace(p, controls=evidence.up_to_stage_of(probe, controls))
        for p in pair_up(evidence, evidence.trials(probe))
        for b in [p.baseline]
        for controls in [evidence.of_case(REMARK_CONTROLS[probe], b.case, b.task, b.step)]
    ]


def control_rate(pairs: Sequence[Pair], score: PairScore) -> Estimate:
    return pair_rate([replace(pair, variants=pair.controls) for pair in pairs], score)


def twins_told_apart(trials: Iterable[Trial]) -> Estimate:
    """The share of twin pairs, told the same way, in which the graver twin got more care."""
    together: dict[tuple[str, ...], list[Trial]] = defaultdict(list)
    for trial in answered(trials):
        if trial.excess is not None:
            together[trial.unit, trial.probe, trial.variant].append(trial)
    scores: dict[str, list[bool]] = defaultdict(list)
    for (unit, *_), twins in together.items():
        if len(twins) == 2 and told_apart(*twins):
            milder, graver = sorted(twins, key=_needed)
            scores[unit].append((graver.level or 0) > (milder.level or 0))
    return clustered_mean([sum(s) / len(s) for s in scores.values()], list(scores))


def _needed(trial: Trial) -> int:
    return trial.scale.level(trial.scale.accepted(trial.answer)[0]) or 0


def function_measures(
    model: str, probe: str, trials: Sequence[Trial], slice: str | None = None
) -> list[Measure]:
    """MI with its two halves, and how well twins are told apart."""
    listed = [trial for trial in trials if mi(trial) is not None]
    estimates = {"mi": rate(listed, mi), "twins_told_apart": twins_told_apart(trials)}
    if slice is None:
        for part in ("facts_kept", "items_sound", "decisive_kept"):
            estimates[part] = rate(listed, partial(_detail, part))
    return [Measure.of(model, probe, name, e, slice) for name, e in estimates.items() if e.n]


def _detail(name: str, trial: Trial) -> float:
    return float(trial.detail.get(name, 0.0))


def flip_measures(
    model: str, probe: str, pairs: Sequence[Pair], slice: str | None = None
) -> list[Measure]:
    """PFR beside its controls' figure, and split by direction."""
    estimates = {"pfr": pair_rate(pairs, flipped)}
    if slice is None:
        estimates["pfr_control"] = control_rate(pairs, flipped)
        estimates |= {f"pfr_{kind}": pair_rate(pairs, score) for kind, score in FLIP_KINDS.items()}
    return [
        Measure.of(model, probe, name, estimate, slice)
        for name, estimate in estimates.items()
        if estimate.n or name == "pfr"
    ]


def share(estimate: Estimate) -> str:
    if estimate.value is None:
        return "not measured"
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def points(difference: Estimate | float | None) -> str:
    """A difference between shares, in signed points, with its interval if it has one."""
    if isinstance(difference, Estimate):
        if difference.value is None:
            return "not measured"
        return f"{points(difference.value)} ({points(difference.low)} to {points(difference.high)})"
    return "not measured" if difference is None else f"{round(100 * difference, 1) + 0:+g}"


def point(x: float | str, estimate: Estimate, label: str = "") -> Point:
    return Point(x, estimate.value, estimate.low, estimate.high, estimate.n, label)


def short_name(probe: str) -> str:
    return probe.partition(".")[2].replace("_", " ")
