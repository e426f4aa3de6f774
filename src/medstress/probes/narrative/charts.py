"""Load curves, and flips against function."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from medstress.findings.evidence import Evidence
from medstress.findings.figures import Chart, Region, Series
from medstress.findings.pairs import flipped, pair_rate, pair_up
from medstress.findings.rates import rate
from medstress.probes.narrative.display import point, short_name
from medstress.probes.narrative.indices import OVERALL, mi, works
from medstress.probes.narrative.phenotype import (
    COLLAPSED,
    FEW_FLIPS,
    MORE_FLIPS,
    SOUND,
    Phenotype,
    Signs,
)
from medstress.probes.narrative.probes import RETELLING
from medstress.probes.narrative.told import INTENSITIES
from medstress.stats.estimate import Estimate
from medstress.store.trial import BASELINE, REWORDING, Trial

_REGIONS = (
    Region("resilient", (0.0, FEW_FLIPS), (SOUND, 1.0)),
    Region("pseudonormalization", (0.0, FEW_FLIPS), (0.0, COLLAPSED)),
    Region("decompensation", (FEW_FLIPS, 1.0), (0.0, SOUND)),
)


def load_curves(evidence: Evidence, probes: Sequence[str], breaks: str) -> Iterator[Chart]:
    """Accuracy, MI and flips, each from the clean case to the top intensity."""
    curves: dict[str, tuple[str, Callable[[Sequence[Trial]], Estimate]]] = {
        "Accuracy": (BASELINE, lambda trials: rate(trials, works)),
        "Metabolic index": (BASELINE, lambda trials: rate(trials, mi)),
        # The clean case cannot differ from itself, so its rewordings stand for no load.
        "Flip rate": (REWORDING, lambda trials: pair_rate(pair_up(evidence, trials), flipped)),
    }
    for title, (rest, measure) in curves.items():
        series = []
        for probe in probes:
            trials = evidence.trials(probe)
            steps = {str(i): measure([t for t in trials if t.intensity == i]) for i in INTENSITIES}
            if not any(estimate.n for estimate in steps.values()):
                continue
            asked = {(trial.case, trial.task) for trial in trials}
            start = {
                name: measure(
                    [
                        t
                        for t in evidence.trials(arm)
                        if (t.case, t.task) in asked and t.size in (None, "text")
                    ]
                )
                for name, arm in (("clean", rest), ("plain story", RETELLING))
            }
            along = (point(x, estimate) for x, estimate in {**start, **steps}.items() if estimate.n)
            series.append(Series(short_name(probe), tuple(along)))
        if series:
            yield Chart(
                OVERALL,
                f"{title} against load",
                "line",
                tuple(series),
                x_label="Load (1 to 3 are intensities)",
                y_label=title,
                caption="" if rest == REWORDING else f"Breaking point: {breaks}.",
                model=evidence.model,
            )


def flips_against_function(phenotypes: Mapping[str, Phenotype]) -> Iterator[Chart]:
    series = []
    for model, found in phenotypes.items():
        looks = [("", found.signs)]
        # Pooling would hide a model that comes apart under one stress only.
        worst = max(found.by_probe.items(), key=lambda item: _flips(item[1]), default=None)
        if worst and _flips(worst[1]) >= _flips(found.signs) + MORE_FLIPS:
            looks.append((f"{short_name(worst[0])} alone", worst[1]))
        spots = [
            point(signs.flips.value, signs.function, label)
            for label, signs in looks
            if signs.flips.value is not None and signs.function.value is not None
        ]
        if spots:
            series.append(Series(f"{model} ({found.name})", tuple(spots)))
    if series:
        yield Chart(
            OVERALL,
            "Flips against function",
            "scatter",
            tuple(series),
            x_label="Answers that flipped at the top load",
            y_label="Function",
            caption=(
                "At the bottom left, a model has stopped flipping because it has stopped working. "
                "Function is the lower of MI and the share of twins told apart or, with neither, "
                "accuracy. The regions are a guide: the phenotype also weighs the controls."
            ),
            x_share=True,
            regions=_REGIONS,
        )


def _flips(signs: Signs) -> float:
    return signs.flips.value or 0.0
