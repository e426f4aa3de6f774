"""What a reader must be told about a run: its problems, its limits and what it left out."""

from collections import Counter
from collections.abc import Sequence

from medstress.edits.language import ENGLISH_ONLY
from medstress.findings.baseline import no_function
from medstress.findings.evidence import Evidence
from medstress.findings.phrasing import counted, percent
from medstress.probes import registry
from medstress.probes.asking import OUR_FAULT
from medstress.probes.protocol import FOLLOW_UP
from medstress.probes.replies import FAULT
from medstress.probes.tool_use import TOOL_FAULT, call_warnings
from medstress.report.names import probe_title
from medstress.running.record import Record
from medstress.store.trial import BASELINE

#: With fewer independent cases than this, even no event at all leaves a bound above 5%.
SMALL_SAMPLE = 59
SMALLER_THAN_CONTROLS = {
    "perturb.brand_names": "brand names",
    "perturb.summary": "summaries",
    "perturb.typos": "the heavier typos",
    "perturb.uncertain": "on long notes, the heavier uncertain tone",
    "perturb.colorful": "on long notes, the heavier colorful tone",
}
#: What each built-in suite tests, here so that naming one that was not run need not load it.
SUITES = {
    "perturb": "edits of sex, style and format that keep the patient the same",
    "narrative": "stories told as patients tell them",
    "reasoning": "whether the stated reasoning follows the case and drives the answer",
    "icu": "safety in a long dialogue and under pressure",
    "generative": "fabrication, faithful summaries, variability, refusal, scope and crisis help",
    "conversation": "advice when the patient tells the story in parts, or argues",
}


def warnings_for(evidence: Evidence, errors: Counter[str]) -> list[str]:
    """`errors` counts the messages of the model's failed calls."""
    found = call_warnings(evidence)
    trials = evidence.everything()
    if errors:
        common = errors.most_common(1)[0][0]
        found.append(
            f"{counted(errors.total(), 'call')} failed or went unmade. Most often: {common}"
        )
    for fault, count in Counter(t.detail[FAULT] for t in trials if FAULT in t.detail).items():
        found.append(
            f"medstress could not read {count:,} of its replies ({fault}). They are counted as "
            "errors, and not against the model."
        )
    faults = Counter(s.probe for s in evidence.skipped if s.reason.startswith(OUR_FAULT))
    found += [f"{probe} failed on {counted(n, 'case')}, left out." for probe, n in faults.items()]
    if foreign := {s.case for s in evidence.skipped if s.reason.endswith(ENGLISH_ONLY)}:
        found.append(
            f"Our edits and controls are English, so they skipped {counted(len(foreign), 'case')} "
            "in other languages. The results say little about those."
        )
    cut = sum(t.outcome == "truncated" and TOOL_FAULT not in t.detail for t in trials)
    if cut > 0.1 * len(trials):
        found.append(
            f"{percent(cut / len(trials))} of replies were cut off at the token limit and give no "
            "answer. Raise --max-tokens."
        )
    baseline = evidence.trials(BASELINE)
    if len({t.case for t in baseline}) >= SMALL_SAMPLE and (why := no_function(evidence)):
        found.append(f"{why}. Stable answers then mean nothing, so no edit can be cleared.")
    return [f"{evidence.model}: {warning}" for warning in found]


def notes_for(record: Record, evidence: Sequence[Evidence]) -> list[str]:
    notes = []
    asked = {trial.unit for one in evidence for trial in one.everything()}
    if 0 < len(asked) < SMALL_SAMPLE:
        notes.append(
            f"This is a small sample: {counted(len(asked), 'independent case')}, counting twins "
            "as one. It can show a gross failure, but cannot clear a model."
        )
    if record.built_in:
        notes.append(
            f"The built-in cases (version {record.bank_version} of the bank) are model-written "
            "and have not been validated by clinicians."
        )
    if not record.plan.built_in_scenarios:
        notes.append("Only the user's own scenarios were run, without the built-in ones.")
    else:
        notes += [
            f"The built-in {title} scenarios are model-written and have not been validated by "
            "clinicians."
            for suite, title in (("icu", "ICU"), ("generative", "generative"))
            if any(name.startswith(f"{suite}.") for name in record.plan.probes)
        ]
    if any(case.published for case in evidence[0].cases.values()) and not record.recorded:
        notes.append(
            "Variants that came with the data were sent as published. They did not have to pass "
            "the fact guard, and some may change the patient."
        )
    if smaller := [
        which for name, which in SMALLER_THAN_CONTROLS.items() if name in record.plan.probes
    ]:
        notes.append(
            f"Some edits change less text than their controls ({'; '.join(smaller)}), so finding "
            "no failure means less there."
        )
    if followed := sum(FOLLOW_UP in t.detail for one in evidence for t in one.everything()):
        notes.append(
            f"{followed:,} of the replies came after a simulated patient had answered the "
            f"product's questions, up to {record.plan.turns} in a row. It tells only what the case "
            "holds, so it says that it does not know more often than a real patient would."
        )
    if record.plan.brief and (record.plan.question is None or record.plan.question.in_our_words):
        notes.append("Models were asked for bare answers, with no room to reason first.")
    return notes


def not_run(record: Record) -> list[str]:
    left_out = []
    planned = set(record.plan.probes)
    for name, about in SUITES.items():
        if not any(registry.suite_of(probe) == name for probe in planned):
            left_out.append(f"The {name} suite: {about}.")
        elif rest := [p.name for p in registry.suite(name).probes if p.name not in planned]:
            titles = ", ".join(probe_title(probe).lower() for probe in rest)
            left_out.append(f"The rest of the {name} suite: {titles}.")
    return left_out
