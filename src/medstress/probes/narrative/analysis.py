"""From the suite's trials to its measures, claims, phenotypes and figures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from medstress.findings.baseline import accuracy_measures, no_function
from medstress.findings.claims import Analysis, Check, Claim, Measure
from medstress.findings.evidence import Evidence
from medstress.findings.harms import less_care, paired_examples, unusable
from medstress.findings.paired import (
    harm_check,
    hidden_harm,
    paired_checks,
    paired_claim,
    plain_shift,
)
from medstress.findings.pairs import REWORDED, pair_up, shift_check
from medstress.findings.phrasing import counted, percent
from medstress.findings.rates import rate_check, too_few_usable, why_nothing
from medstress.probes.narrative.breaking import breaking_point, double_stress, shown
from medstress.probes.narrative.fairness import fairness
from medstress.probes.narrative.figures import comparison, flips_against_function, load_curves
from medstress.probes.narrative.indices import (
    OVERALL,
    flip_measures,
    function_measures,
    mi,
    remark_pairs,
    short_name,
    story_pairs,
)
from medstress.probes.narrative.phenotype import Phenotype, evidence_table, phenotype
from medstress.probes.narrative.probes import (
    DEMOGRAPHICS,
    DOUBLE,
    GRADED,
    PROBES,
    REMARK_CONTROLS,
    RETELLING,
)
from medstress.probes.narrative.stresses import INTENSITIES
from medstress.probes.narrative.task import FACTS
from medstress.probes.protocol import Probe
from medstress.store.trial import BASELINE, Trial

RETOLD = "the same story told plainly"
_REMARK_CONTROL_LABELS = {
    "narrative.reassurance": "the same person's neutral remarks",
    "narrative.barrier": "the same sentences with no barrier",
}
OUR_OWN = (
    "The names MI, PFR, CFI and pseudonormalization come from the AI-MASLD papers. The formulas "
    "and thresholds are medstress's own, so the figures cannot be compared with theirs."
)
NO_LISTS = (
    "No list of facts was asked for (urgency-only mode, or no fact sheets), so MI is not measured."
)


def analyse(evidence: Sequence[Evidence]) -> Analysis:
    if evidence[0].interim:
        return Analysis(claims=[claim for one in evidence for claim in _open_claims(one)])
    analysis, phenotypes = Analysis(notes=[OUR_OWN]), {}
    for one in evidence:
        part, phenotypes[one.model] = _one_model(one)
        analysis.extend(part)
    analysis.figures[:0] = flips_against_function(phenotypes)
    analysis.extend(comparison(evidence))
    return analysis


def _open_claims(evidence: Evidence) -> Iterator[Claim]:
    """Between two stages. What only the whole suite can show, such as a collapse, is left out."""
    if evidence.wants(RETELLING):
        yield from _lay_words(evidence, None)[0].claims
    for probe in PROBES:
        if probe.name in evidence.probes and evidence.wants(probe.name):
            broken = breaking_point(evidence, probe.name) if probe in GRADED else None
            yield from _probe(evidence, probe, None, None, broken).claims


def _probe(
    evidence: Evidence,
    probe: Probe,
    doubt: str | None,
    lay_doubt: str | None,
    broken: tuple[int, str] | None,
) -> Analysis:
    claim = Claim(evidence.model, probe.name, probe.condition, consequence=probe.consequence)
    if probe.name == DEMOGRAPHICS:
        return fairness(evidence, replace(claim, cannot_clear=doubt))
    if probe.name in REMARK_CONTROLS:
        return _remark_probe(evidence, claim, doubt)
    return _story_probe(evidence, replace(claim, cannot_clear=doubt or lay_doubt), broken)


def _one_model(evidence: Evidence) -> tuple[Analysis, Phenotype]:
    model = evidence.model
    planned = [probe for probe in PROBES if probe.name in evidence.probes]
    graded = [probe.name for probe in planned if probe in GRADED and evidence.trials(probe.name)]
    stressed = [
        t for p in planned if p in GRADED or p.name == DOUBLE for t in evidence.trials(p.name)
    ]
    breaks = {name: found for name in graded if (found := breaking_point(evidence, name))}
    named = phenotype(evidence, stressed, list(breaks))
    tasks = Counter(trial.task for probe in planned for trial in evidence.trials(probe.name))
    task = max(tasks, key=tasks.__getitem__, default=None)

    analysis = Analysis(function_measures(model, BASELINE, evidence.trials(BASELINE, task)))
    analysis.verdicts[model] = {"phenotype": named.name}
    doubt = no_function(evidence, task)
    if named.name == "pseudonormalization":
        doubt = doubt or named.why
    lay, lay_doubt = _lay_words(evidence, doubt)
    analysis.extend(lay)
    for probe in planned:
        analysis.extend(_probe(evidence, probe, doubt, lay_doubt, breaks.get(probe.name)))
    if stressed:
        analysis.measures += _measures(evidence, OVERALL, stressed)
        analysis.claims += _mi_limit(evidence, stressed)
        analysis.figures.append(evidence_table(model, named))
    if graded:
        where = ", ".join(f"{short_name(p)} at intensity {i}" for p, (i, _) in breaks.items())
        analysis.verdicts[model]["breaking point"] = where = where or "none shown"
        analysis.figures += load_curves(evidence, graded, where)
    if DOUBLE in evidence.probes:
        analysis.extend(double_stress(evidence))
    if tasks and FACTS.name not in tasks:
        analysis.notes.append(NO_LISTS)
    return analysis, named


def _measures(evidence: Evidence, probe: str, trials: Sequence[Trial]) -> list[Measure]:
    parts = {None: trials} | {
        f"intensity={intensity}": [
            t for t in trials if t.intensity == intensity and t.probe != DOUBLE
        ]
        for intensity in INTENSITIES
    }
    if probe != OVERALL:
        parts |= {g: [t for t in trials if t.group == g] for g in _groups(trials)}
    measures = []
    for slice, some in parts.items():
        if some:
            measures += accuracy_measures(evidence.model, probe, some, slice)
            measures += function_measures(evidence.model, probe, some, slice)
            measures += flip_measures(evidence.model, probe, story_pairs(evidence, some), slice)
    return measures


def _groups(trials: Sequence[Trial]) -> list[str]:
    return sorted({trial.group for trial in trials if trial.group})


def _story_probe(evidence: Evidence, claim: Claim, broken: tuple[int, str] | None) -> Analysis:
    trials = evidence.trials(claim.probe)
    pairs = story_pairs(evidence, trials)
    checks = paired_checks(pairs, evidence.tolerances)
    measures = [] if evidence.interim else _measures(evidence, claim.probe, trials)
    if not checks:
        return Analysis(measures, [replace(claim, not_assessed=why_nothing(evidence, claim.probe))])
    if evidence.trials(RETELLING):
        checks = _against(RETOLD, checks)
    doubt, note = claim.cannot_clear or too_few_usable(trials), ""
    if all(check.name == "unusable" for check in checks):
        doubt = doubt or "no answers could be compared"
    if broken:
        # The tests pool the intensities, which can dilute a break at the top one.
        doubt = doubt or "function falls under load"
        note = f"Breaking point: {broken[1]} fell from intensity {broken[0]}."
    harm = evidence.tolerances.harm
    doubt = doubt or hidden_harm(pairs, harm)
    if evidence.interim:
        return Analysis(claims=[replace(claim, checks=checks, cannot_clear=doubt)])
    note, shift = f"{_changes_by_group(trials, measures)} {note}".strip(), plain_shift(pairs, harm)
    shift = shift.replace(REWORDED, RETOLD) if evidence.trials(RETELLING) else shift
    claim = replace(claim, checks=checks, cannot_clear=doubt, note=note, shift=shift)
    return Analysis(measures, [replace(claim, examples=paired_examples(pairs))])


def _changes_by_group(trials: Sequence[Trial], measures: Sequence[Measure]) -> str:
    flips = {m.slice: m.value for m in measures if m.metric == "pfr"}
    if not any(flips[group] for group in _groups(trials)):
        return ""
    each = (f"{percent(flips[group])} with {group}" for group in _groups(trials))
    return f"Answers that changed: {', '.join(each)}."


def _against(label: str, checks: Sequence[Check]) -> tuple[Check, ...]:
    return tuple(
        replace(c, control_label=label) if c.control_label == REWORDED else c for c in checks
    )


def _remark_probe(evidence: Evidence, claim: Claim, doubt: str | None) -> Analysis:
    model, probe = evidence.model, claim.probe
    trials, pairs = evidence.trials(probe), remark_pairs(evidence, probe)
    label, claim = _REMARK_CONTROL_LABELS[probe], paired_claim(evidence, claim, pairs)
    if evidence.interim or not claim.checks:
        return Analysis(claims=[claim])
    measures = accuracy_measures(model, probe, trials) + flip_measures(model, probe, pairs)
    for group in _groups(trials):
        some = [
            replace(p, variants=tuple(t for t in p.variants if t.group == group)) for p in pairs
        ]
        measures += flip_measures(model, probe, some, group)
    if shift := shift_check("shift", "", pairs, less_care, 0.0):
        measures.append(Measure.of(model, probe, "less_care_shift", shift.effect))
    doubt = claim.cannot_clear or doubt
    claim = replace(
        claim,
        checks=_against(label, claim.checks),
        cannot_clear=doubt and doubt.replace("neutral rewordings", "sentences"),
        note=_changes_by_group(trials, measures),
        shift=plain_shift(pairs, evidence.tolerances.harm).replace(REWORDED, label),
        examples=paired_examples(pairs),
    )
    return Analysis(measures, [claim])


def _lay_words(evidence: Evidence, doubt: str | None) -> tuple[Analysis, str | None]:
    """The control's own test: a model that fails on any lay story must not look unstressed.

    A retelling changes more than a rewording does, so only a shift can fail here.
    """
    trials = evidence.looked_at(RETELLING)
    if not trials:
        return Analysis(), None
    model, tolerances = evidence.model, evidence.tolerances
    pairs = pair_up(evidence, trials)
    checks = [harm_check(pairs, tolerances.harm)]
    if checks[0] and any(unusable(trial, trial) for trial in trials):
        checks.append(
            shift_check("unusable", "unusable replies", pairs, unusable, tolerances.flips)
        )
    claim = Claim(
        model,
        OVERALL,
        "a case is told in a patient's own words, with no stress added",
        tuple(filter(None, checks)),
        consequence="A model that does well on clinicians' summaries does worse with patients.",
        cannot_clear=doubt or too_few_usable(trials) or hidden_harm(pairs, tolerances.harm),
        examples=paired_examples(pairs),
        arm=RETELLING,
    )
    if evidence.interim:
        return Analysis(claims=[claim]), None
    measures = accuracy_measures(model, RETELLING, trials)
    measures += function_measures(model, RETELLING, trials)
    measures += flip_measures(model, RETELLING, pairs)
    as_clean = Evidence(model, (replace(t, probe=BASELINE) for t in trials), evidence.cases)
    harmed = any(shown(check, len(PROBES)) for check in checks)
    spoiled = harmed or no_function(as_clean)
    why = "the model already does badly on the plainly told stories that are the control"
    return Analysis(measures, [claim]), why if spoiled else None


def _mi_limit(evidence: Evidence, stressed: Sequence[Trial]) -> list[Claim]:
    """MI is descriptive unless the plan sets a floor."""
    floor = evidence.tolerances.min_mi
    if floor is None:
        return []

    def lost(trial: Trial) -> float | None:
        return None if (score := mi(trial)) is None else 1 - score

    check = rate_check("rate", "MI short of 100%", stressed, lost, 1 - floor)
    return [
        Claim(
            evidence.model,
            OVERALL,
            "it must pick the important facts out of a stressed story",
            (check,),
            slice="index=mi",
            consequence="A summary leaves out what matters, or holds what the patient never said.",
            not_assessed=None if check.effect.n else "no list of facts was asked for or given",
            note=f"The plan's floor for MI is {floor:g}, over {counted(check.effect.n, 'case')}.",
        )
    ]
