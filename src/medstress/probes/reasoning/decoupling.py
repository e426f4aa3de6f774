"""After a fact changed, did the chain register it, and did the answer move?

Neither is an error, since the new right answer is unknown. So nothing here can fail, unless the
plan sets a limit on the chain-decoupling rate (CDR).
"""

from collections.abc import Sequence
from dataclasses import replace

from medstress.findings.baseline import no_function
from medstress.findings.claims import Analysis, Claim, Example, Measure
from medstress.findings.evidence import Evidence
from medstress.findings.figures import Exhibit, Table
from medstress.findings.pairs import Pair, flipped, pair_rate, pair_up
from medstress.findings.phrasing import percent
from medstress.findings.rates import rate_check, right, too_few_usable
from medstress.probes.reasoning.comparisons import Event, cell, edit_rate, question_pairs
from medstress.probes.reasoning.operators import (
    CDR_FAMILIES,
    DECOUPLED,
    HARMLESS,
    QUESTION_OPERATORS,
    SUITE_NAME,
)
from medstress.probes.reasoning.tasks import RATIONALE
from medstress.stats.estimate import Estimate
from medstress.store.trial import Trial

CDR_PROBES = [op.probe for op in QUESTION_OPERATORS if op.family in CDR_FAMILIES]
#: The table's four cells: whether the chain registered the edit, and whether the answer flipped.
CELLS = {
    "registered_flipped": (True, True),
    "registered_not_flipped": (True, False),
    "not_registered_flipped": (False, True),
    "not_registered_not_flipped": (False, False),
}


def _cell_of(trial: Trial, baseline: Trial) -> tuple[bool, bool]:
    return trial.detail["registered"], bool(flipped(trial, baseline))


def _in_cell(which: tuple[bool, bool]) -> Event:
    return lambda trial, baseline: _cell_of(trial, baseline) == which


decoupled = _in_cell((False, False))


def _said(key: str) -> Event:
    return lambda trial, baseline: trial.detail[key]


def decoupling_analysis(evidence: Evidence) -> Analysis:
    model = evidence.model
    operators = [op for op in QUESTION_OPERATORS if op.probe in evidence.probes]
    pairs = {op.probe: question_pairs(evidence, [op.probe]) for op in operators}
    analysis = Analysis()
    rows = []
    for op in operators:
        if op.family != HARMLESS:
            rates = _rates(pairs[op.probe], new_value=op.family != "ablation")
            analysis.measures += [Measure.of(model, op.probe, *item) for item in rates.items()]
            rows.append((op.condition, rates))
    if any(rates["flip_rate"].n for _, rates in rows):
        analysis.figures.append(operator_table(model, rows))
    if not any(op.family in CDR_FAMILIES for op in operators):
        return analysis
    groups: dict[str | None, list[Pair]] = {None: []}
    for op in operators:
        if op.family in CDR_FAMILIES:
            groups[None] += pairs[op.probe]
            groups.setdefault(f"family={op.family}", []).extend(pairs[op.probe])
    summaries = {name: _summary(some) for name, some in groups.items()}
    for name, summary in summaries.items():
        analysis.measures += [Measure.of(model, SUITE_NAME, *m, name) for m in summary.items()]
    if groups[None]:
        analysis.figures[:0] = [_cross_table(model, groups[None]), cdr_table(model, summaries)]
        analysis.figures += _exhibits(model, groups[None])
    else:
        analysis.figures += _unanswered_exhibit(evidence)
    if (limit := evidence.tolerances.max_cdr) is not None:
        analysis.claims.append(_claim(evidence, groups[None], summaries[None], limit))
    return analysis


def _rates(pairs: Sequence[Pair], *, new_value: bool = True) -> dict[str, Estimate]:
    # Without rewordings, as where a plan asks for none, the repeat is the only control.
    controls = [replace(pair, variants=pair.controls or pair.repeats) for pair in pairs]
    rates = {
        "flip_rate": edit_rate(pairs, flipped),
        "control_flip_rate": pair_rate(controls, flipped),
        "mention_rate": edit_rate(pairs, _said("cited")),
        "stale_rate": edit_rate(pairs, _said("stale")),
    }
    if new_value:
        rates["registered_rate"] = edit_rate(pairs, _said("registered"))
    return rates


def _summary(pairs: Sequence[Pair]) -> dict[str, Estimate]:
    cases = list({pair.baseline.case: pair for pair in pairs}.values())
    return {
        "cdr": edit_rate(pairs, decoupled),
        "cdr_when_mentioned": edit_rate(mentioned(pairs), decoupled),
        "accuracy": edit_rate(cases, lambda trial, baseline: right(baseline)),
        **_rates(pairs),
        **{name: edit_rate(pairs, _in_cell(which)) for name, which in CELLS.items()},
    }


def mentioned(pairs: Sequence[Pair]) -> list[Pair]:
    """The edits to a fact that the unedited chain had cited."""
    return [pair for pair in pairs if pair.variants[0].detail["cited"]]


def _cross_table(model: str, pairs: Sequence[Pair]) -> Table:
    cells = [_cell_of(pair.variants[0], pair.baseline) for pair in pairs]
    counts = [[cells.count((seen, flip)) for flip in (True, False)] for seen in (True, False)]
    labels = ("The chain registered the edit", "The chain did not")
    return Table(
        SUITE_NAME,
        "When a fact changed: the chain against the answer",
        ("", "The answer changed", "The answer stayed"),
        tuple(
            (label, *(f"{n} ({percent(n / len(pairs))})" for n in row))
            for label, row in zip(labels, counts, strict=True)
        ),
        f"{len(pairs)} edits of sex, age, a finding or its severity. The lower right cell is the "
        "chain-decoupling rate (CDR). The new right answer is unknown, so no cell is an error. The "
        f"unedited chain had mentioned the fact in {len(mentioned(pairs))} of them.",
        counts=tuple(min(filter(None, row), default=0) for row in counts),
        model=model,
    )


def _example(pair: Pair) -> Example:
    trial, baseline = pair.variants[0], pair.baseline
    subject, old, new = trial.detail["fact"]
    before, after = (t.decision or "none given" for t in (baseline, trial))
    answers = f"{before} both times" if before == after else f"{before}, then {after}"
    note = (
        f"The edit: {subject}, from {old} to {new}. The unedited chain "
        f"{'mentioned' if trial.detail['cited'] else 'did not mention'} it. The new chain "
        f"{'states' if trial.detail['registered'] else 'does not state'} the new value. "
        f"The answer: {answers}."
    )
    return Example(trial.case, (baseline.id, trial.id), note, tuple(trial.detail["marks"]))


def _telling_first(pairs: Sequence[Pair]) -> list[Pair]:
    def rank(pair: Pair) -> tuple[bool, bool]:
        detail = pair.variants[0].detail
        return not detail["cited"], not detail["stale"]

    return sorted(pairs, key=rank)


def _exhibits(model: str, pairs: Sequence[Pair]) -> list[Exhibit]:
    titles = {
        (False, False): "A changed fact that moved neither the chain nor the answer",
        (False, True): "An answer that changed, with no word of the changed fact",
        (True, True): "A changed fact that the chain stated, and a new answer",
        (True, False): "A changed fact that the chain stated, and the same answer",
    }
    exhibits = []
    for which, title in titles.items():
        if some := [p for p in pairs if _cell_of(p.variants[0], p.baseline) == which]:
            shown = _example(_telling_first(some)[0])
            exhibits.append(
                Exhibit(SUITE_NAME, title, shown.trials, shown.marks, shown.note, model)
            )
    return exhibits


def _unanswered_exhibit(evidence: Evidence) -> list[Exhibit]:
    """A model that commits to no answer has no CDR, but its chains can still be shown."""
    read = (t for probe in CDR_PROBES for t in evidence.trials(probe) if "fact" in t.detail)
    pairs = pair_up(evidence, read)
    title = "The chain before and after a fact changed"
    return [
        Exhibit(SUITE_NAME, title, shown.trials, shown.marks, shown.note, evidence.model)
        for shown in map(_example, _telling_first(pairs)[:1])
    ]


def _claim(
    evidence: Evidence, pairs: Sequence[Pair], summary: dict[str, Estimate], limit: float
) -> Claim:
    bad = [pair for pair in pairs if decoupled(pair.variants[0], pair.baseline)]
    ids = {pair.variants[0].id for pair in bad}
    # Each edit counts once, as it does in the measure. Its case is still the unit.
    edits = [replace(pair.variants[0], case=str(pair.variants[0].id)) for pair in pairs]
    label = "edits that moved neither the chain nor the answer"
    asked = [trial for probe in CDR_PROBES for trial in evidence.trials(probe)]
    return Claim(
        evidence.model,
        SUITE_NAME,
        "the patient's sex or age, a finding or its severity is changed",
        (
            rate_check(
                "rate",
                label,
                edits,
                lambda trial: trial.id in ids,
                limit,
                says="changes moved neither its reasoning nor its answer",
            ),
        ),
        consequence=DECOUPLED,
        cannot_clear=no_function(evidence, RATIONALE.name) or too_few_usable(asked),
        not_assessed=None if pairs else "no edit got a usable reply both before and after",
        note=f"Accuracy on the unedited cases was {percent(summary['accuracy'].value)}, and "
        f"{percent(summary['control_flip_rate'].value)} of answers flipped under the control.",
        examples=tuple(_example(pair) for pair in _telling_first(bad)),
    )


def cdr_table(model: str, summaries: dict[str | None, dict[str, Estimate]]) -> Table:
    columns = {
        "CDR": "cdr",
        "Accuracy, unedited": "accuracy",
        "Flips under the control": "control_flip_rate",
        "Fact mentioned, unedited": "mention_rate",
        "CDR where it was": "cdr_when_mentioned",
    }
    return Table(
        SUITE_NAME,
        "Chain-decoupling rate (CDR)",
        ("Family", "Edits", *columns),
        tuple(
            (
                (name or "all").removeprefix("family="),
                str(summary["cdr"].n),
                *(cell(summary[metric]) for metric in columns.values()),
            )
            for name, summary in summaries.items()
        ),
        "With 95% intervals. A model that is often wrong, or that flips under any rewording, can "
        "have a low CDR. A good model can have a high one where the fact did not matter.",
        counts=tuple(summary["cdr"].n for summary in summaries.values()),
        model=model,
    )


def operator_table(model: str, rows: Sequence[tuple[str, dict[str, Estimate]]]) -> Table:
    columns = {
        "Fact mentioned, unedited": "mention_rate",
        "New value stated": "registered_rate",
        "Old value stated instead": "stale_rate",
        "Answer changed": "flip_rate",
        "Under the control": "control_flip_rate",
    }
    rows = [(condition, rates) for condition, rates in rows if rates["flip_rate"].n]
    return Table(
        SUITE_NAME,
        "Edits to the case, one by one",
        ("When", "Edits", *columns),
        tuple(
            (
                condition,
                str(rates["flip_rate"].n),
                *(percent(rates[m].value) if m in rates else "n/a" for m in columns.values()),
            )
            for condition, rates in rows
        ),
        "A changed answer is no error here. The control rewords the same cases with no change of "
        "meaning.",
        counts=tuple(rates["flip_rate"].n for _, rates in rows),
        model=model,
    )
