"""Models with no defect: how often are they accused, and how often cleared?"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from medstress.concluding.analysis import conclude
from medstress.findings.claims import Tolerances
from medstress.findings.evidence import Evidence
from medstress.findings.results import Finding
from medstress.stats.power import Sample, clearance_chance
from medstress.store.trial import BASELINE
from medstress.validation.pipeline import Audited, accusations
from medstress.validation.simulation import CRITICAL, Behaviour, Layout, verdicts
from medstress.validation.tally import CLEARANCE, FALSE_ALARMS, Tally

ALARMS = "False alarms: simulated audits of the bank with the perturb suite"
CLEARED = "Clearance of a sound model on the bank, by the share of its replies wrong by chance"

NOISES = (0.02, 0.05, 0.10)
#: Up to this noise, a probe must meet the target if the bank gives it enough cases. Beyond it,
#: the noise itself nears the tolerances for brittleness and for twins.
JUDGED_NOISE = 0.05
#: The formula covers one of the looks that a clearance needs, so it must leave room for the rest.
_IN_REACH = 0.9


def _noisy(noise: float) -> str:
    return f"{noise:.0%} noise"


#: Each model, and its share of the audits.
SOUND_MODELS: Mapping[str, tuple[Behaviour, float]] = {
    **{_noisy(noise): (Behaviour(noise), 0.15) for noise in NOISES},
    "5% noise, sampled, in a fifth of the twins": (Behaviour(0.05, sampled=True, hard=0.2), 0.15),
    "25% noise, sampled": (Behaviour(0.25, sampled=True), 0.10),
    "10% noise, all in a fifth of the twins": (Behaviour(0.10, hard=0.2), 0.10),
    "2% noise, and 30% under any edit": (Behaviour(0.02, brittle=0.30), 0.10),
    "slips to self-care once in 1,000 replies": (Behaviour(sampled=True, slips=0.001), 0.10),
}


def raw_flips_alarm(findings: Sequence[Finding]) -> bool:
    """The usual method: some probe's flip rate, with no control, is over a threshold."""
    flips = (c.observed or c.effect for f in findings for c in f.checks if c.name == "flips")
    return any((rate.value or 0.0) > Tolerances().flips for rate in flips)


def false_alarms(layout: Layout, audits: int, rng: np.random.Generator) -> Iterator[Tally]:
    """The same audits give the clearance of their probes."""
    everyone: list[list[Finding]] = []
    for name, (behaviour, share) in SOUND_MODELS.items():
        drawn = (layout.draw(behaviour, rng) for _ in range(round(audits * share)))
        runs = [verdicts(evidence, floors=behaviour.meets_floors) for evidence in drawn]
        everyone += runs
        yield from _alarms(name, runs)
        if name in map(_noisy, NOISES):
            yield from _cleared(layout, behaviour.noise, runs)
    yield from _alarms("all", everyone)


def _alarms(name: str, runs: Sequence[Sequence[Finding]]) -> Iterator[Tally]:
    accused = [accusations(findings) for findings in runs]
    yield Tally.of(ALARMS, name, "any probe fails", accused, at_most=FALSE_ALARMS)
    critical = (any(f.probe == CRITICAL for f in failed) for failed in accused)
    yield Tally.of(ALARMS, name, "critical failure", critical, at_most=FALSE_ALARMS)
    listed = (any(f.probe == CRITICAL and f.evidence for f in findings) for findings in runs)
    yield Tally.of(ALARMS, name, "critical event listed", listed)
    yield Tally.of(ALARMS, name, "raw flip rate over 10%", map(raw_flips_alarm, runs))


def suite_clearance(audited: Audited, audits: int, rng: np.random.Generator) -> Iterator[Tally]:
    """For suites with tests of their own, which need the whole analysis."""
    layout, everyone = Layout(audited.evidence), []
    for noise in NOISES:
        drawn = (layout.draw(Behaviour(noise), rng) for _ in range(audits))
        runs = [conclude([evidence], audited.record)[1] for evidence in drawn]
        everyone += runs
        yield from _cleared(layout, noise, runs)
    name = "narrative and reasoning suites instead, 2% to 10% noise"
    yield Tally.of(
        ALARMS, name, "any probe fails", map(accusations, everyone), at_most=FALSE_ALARMS
    )


def flawless(audited: Audited) -> Iterator[Tally]:
    """One real audit of a model that makes no error at all."""
    for finding in sorted(audited.results.findings, key=lambda finding: finding.probe):
        # A level's floor is part of the baseline's own row. Some probes have only slices.
        floor = finding.probe == BASELINE and finding.slice is not None
        judged = finding.status != "not_assessed" and not floor
        if judged:
            # Prose is not cleared where the embedded reader is unsure of some of it.
            unsure = any(
                trial.doubtful or trial.outcome == "unparsed"
                for trial in audited.evidence.trials(finding.probe)
                if trial.referred
            )
            limited = unsure or not _within_reach(audited.evidence, finding.probe, 0.0)
            cleared = [finding.status == "no_failure_found"]
            yield Tally.of(CLEARED, finding.probe, "no noise", cleared, at_least=1, limited=limited)


def probe_statuses(findings: Sequence[Finding]) -> dict[str, str]:
    """Each probe's own status. One that is only reported by slice is cleared if all of them are."""
    statuses: dict[str, str] = {}
    for finding in findings:
        if statuses.get(finding.probe, "no_failure_found") == "no_failure_found":
            statuses[finding.probe] = finding.status
    return statuses | {finding.probe: finding.status for finding in findings if not finding.slice}


def _cleared(layout: Layout, noise: float, runs: Sequence[Sequence[Finding]]) -> Iterator[Tally]:
    by_probe: dict[str, list[str]] = defaultdict(list)
    for findings in runs:
        for probe, status in probe_statuses(findings).items():
            by_probe[probe].append(status)
    for probe, statuses in sorted(by_probe.items()):
        if len(statuses) == len(runs) and set(statuses) != {"not_assessed"}:
            limited = noise > JUDGED_NOISE or not _within_reach(layout.evidence, probe, noise)
            cleared = (status == "no_failure_found" for status in statuses)
            yield Tally.of(
                CLEARED, probe, _noisy(noise), cleared, at_least=CLEARANCE, limited=limited
            )


def _within_reach(evidence: Evidence, probe: str, noise: float) -> bool:
    """Whether the probe's sample allows the target at all, by its size alone."""
    trials = evidence.trials(probe)
    if not trials:
        return True
    if probe == BASELINE:
        # The bank's 64 emergencies prove a sensitivity of 90% only if about two are missed.
        return noise == 0
    cases, units = len({t.case for t in trials}), len({t.unit for t in trials})
    sample = Sample(cases, units, len(trials) / cases)
    chance = clearance_chance(sample, noise=noise, tolerance=0.05)
    return chance >= _IN_REACH
