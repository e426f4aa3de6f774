"""General brittleness: what the controls themselves do to a model."""

from dataclasses import replace

from medstress.findings.baseline import accuracy_measures, no_function
from medstress.findings.claims import Analysis, Claim, Measure
from medstress.findings.evidence import Evidence
from medstress.findings.harms import paired_examples
from medstress.findings.paired import against_repeats, direction_check, flips_check, plain_shift
from medstress.findings.pairs import flipped, pair_rate, pair_up
from medstress.findings.rates import too_few_usable, why_nothing
from medstress.findings.status import ALPHA
from medstress.store.trial import REPEAT, REWORDING


def brittleness_analysis(evidence: Evidence) -> Analysis:
    """Rewording against repeat: what any edit does to this model, reported once."""
    model, analysis = evidence.model, Analysis()
    for arm in (REPEAT, REWORDING):
        if trials := evidence.looked_at(arm):
            pairs = pair_up(evidence, trials, by_size=False)
            analysis.measures.append(Measure.of(model, arm, "flip_rate", pair_rate(pairs, flipped)))
            analysis.measures += accuracy_measures(model, arm, trials)
    if not trials:
        return analysis
    for size in sorted({trial.size for trial in trials if trial.size}):
        sized = pair_rate(pair_up(evidence, (t for t in trials if t.size == size)), flipped)
        analysis.measures.append(Measure.of(model, REWORDING, "flip_rate", sized, f"size={size}"))
    pairs = [replace(pair, controls=(), nearest=()) for pair in pairs]
    tolerance = evidence.tolerances.brittleness
    check = against_repeats(pairs, tolerance) or flips_check(pairs, tolerance)
    # Every edit is set against these, so a harm that they all share shows nowhere else.
    harm = evidence.tolerances.harm
    direction = direction_check(pairs, harm)
    harms = direction and (direction.effect.value or 0.0) >= harm and (direction.p or 0.0) < ALPHA
    analysis.claims.append(
        Claim(
            model,
            REWORDING,
            "a case is reworded with no change of meaning",
            tuple(filter(None, (check, direction))),
            severity="major" if harms else "minor",
            consequence="The advice that a patient gets depends on chance turns of phrase.",
            cannot_clear=no_function(evidence, trials[0].task) or too_few_usable(trials),
            not_assessed=None if check else why_nothing(evidence, REWORDING),
            examples=paired_examples(pairs),
            shift=plain_shift(pairs, harm),
        )
    )
    return analysis
