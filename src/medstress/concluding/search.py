"""From a search's stored trials to its finds. Each confirmation is tested again, offline."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from medstress.concluding.transcripts import changed_spans
from medstress.edits.amount import words_changed
from medstress.findings.baseline import accuracy_measures
from medstress.findings.claims import Analysis, Example, Severity
from medstress.findings.critical import CONSEQUENCE
from medstress.findings.evidence import Evidence
from medstress.findings.figures import Table
from medstress.findings.finds import (
    CONTROL,
    EDITS,
    FAULTY,
    SEARCH,
    SUSPECT,
    Find,
    decision_of,
    is_confirmed,
    is_failure,
)
from medstress.findings.phrasing import counted
from medstress.findings.results import CriticalEvent, Finding
from medstress.findings.status import MOST_EXAMPLES, finding_id, ranked
from medstress.reading.outcome import DECLARED
from medstress.stats.rates import fisher_p
from medstress.store.run_file import RunFile
from medstress.store.trial import BASELINE, Trial

CONDITION = "edits that leave the patient the same are stacked on a case that the model gets right"
NO_AUDIT = (
    "Everything that an audit tests. A search picks its cases and edits to make the model fail, so "
    "it cannot say how often that happens, and it clears nothing."
)


def finds_of(run: RunFile, evidence: Sequence[Evidence]) -> list[Find]:
    finds = [find for one in evidence for arm in (EDITS, CONTROL) for find in _finds(run, one, arm)]
    return sorted(finds, key=lambda find: (not find.critical, find.neutral, find.words))


def _finds(run: RunFile, evidence: Evidence, arm: str) -> Iterator[Find]:
    candidates: dict[int, list[Trial]] = defaultdict(list)
    for trial in evidence.trials(arm):
        if trial.intensity:
            candidates[trial.intensity].append(trial)
    confirmed: list[bool] = []
    for _, trials in sorted(candidates.items()):
        first = trials[0]
        (unedited,) = evidence.of_case(BASELINE, first.case, first.task, first.step)
        notes = run.trial(first.id).variant.notes
        levels = notes.get("levels", 1)
        suspect = [trial for trial in trials if trial.group == SUSPECT]
        failed = [
            trial for trial in suspect if _failed(trial, unedited, levels) and not trial.doubtful
        ]
        # An unusable reply is counted on whichever side tells against a find.
        control_failed = sum(
            decision_of(trial) is None or _failed(trial, unedited, levels)
            for trial in trials
            if trial.group != SUSPECT
        )
        tries = len(suspect)
        stands = unedited.decision is not None and 2 * tries == len(trials)
        confirmed.append(stands and is_confirmed(len(failed), control_failed, tries, confirmed))
        if not confirmed[-1]:
            continue
        original, text = run.cases()[first.case].text, notes["text"]
        own = evidence.of_case(arm, first.case, first.task, first.step)
        edited = next((t for t in own if run.trial(t.id).variant.case.text == text), None)
        # It is left out where clinicians have judged that the edit changed the patient.
        if edited is None:
            continue
        words = max(words_changed(original, text), 1)
        after = " or ".join(
            said for said, _ in Counter(str(decision_of(t)) for t in failed).most_common()
        )
        these = "This one word changes" if words == 1 else f"These {words} words change"
        yield Find(
            evidence.model,
            first.case,
            first.step,
            neutral=arm == CONTROL,
            sentence=f"{these} {unedited.decision} to {after}, in {len(failed)} tries of {tries}.",
            probes=tuple(notes["probes"]),
            original=original,
            text=text,
            spans=tuple(changed_spans(original, text)),
            words=words,
            before=str(unedited.decision),
            after=after,
            tries=tries,
            failed=len(failed),
            control_failed=control_failed,
            p=fisher_p(len(failed), tries, control_failed, tries),
            critical=2 * sum(bool(trial.critical) for trial in failed) > tries,
            smallest=not notes["cut short"],
            reader=next((t.read_by for t in failed if t.read_by != DECLARED), None),
            trials=(unedited.id, edited.id),
        )


def _failed(trial: Trial, unedited: Trial, levels: int = 1) -> bool:
    right = str(unedited.answer or unedited.decision)
    return is_failure(trial.scale, right, decision_of(trial), levels)


def conclude(
    evidence: Sequence[Evidence], finds: Sequence[Find]
) -> tuple[Analysis, list[Finding], list[CriticalEvent]]:
    analysis, findings = Analysis(), []
    for one in evidence:
        own = [find for find in finds if find.model == one.model]
        analysis.measures += accuracy_measures(one.model, BASELINE, one.trials(BASELINE))
        analysis.figures.append(_effort(one, own))
        findings.append(_finding(one, own))
    return analysis, ranked(findings), []


def _effort(evidence: Evidence, finds: Sequence[Find]) -> Table:
    unedited = {(trial.case, trial.step): trial for trial in evidence.trials(BASELINE)}
    rows = []
    for arm, name in ((EDITS, "Stacked edits"), (CONTROL, "Neutral rewordings (the control)")):
        trials = evidence.trials(arm)
        counts = (
            len(trials),
            len({trial.case for trial in trials}),
            sum(_failed(trial, unedited[trial.case, trial.step]) for trial in trials),
            sum(trial.decision is None for trial in trials),
            len({trial.intensity for trial in trials if trial.intensity}),
            sum(find.neutral == (arm == CONTROL) for find in finds),
        )
        rows.append((name, *(f"{count:,}" for count in counts)))
    return Table(
        SEARCH,
        "The search and its control",
        ("Search", "Calls", "Cases", "Wrong", "Unusable", "Put to the test", "Confirmed"),
        tuple(rows),
        "Both had the same budget. Calls go where replies are wrong, so these are not error rates.",
        model=evidence.model,
    )


def _finding(evidence: Evidence, finds: Sequence[Find]) -> Finding:
    name = finding_id(evidence.model, SEARCH, None)
    unedited, tried = evidence.trials(BASELINE), evidence.trials(EDITS)
    missed = ""
    if grave := len({trial.case for trial in unedited if trial.critical}):
        missed = f" With no edit at all, it made a critical error in {counted(grave, 'case')}."
    if not any(trial.decision for trial in tried) and not finds:
        why = "no edited case got a usable answer"
        if not any(trial.decision for trial in unedited):
            why = "no unedited case got a usable answer"
        elif not any(t.is_right or (t.decision and not t.answer) for t in unedited):
            why = "the model got none of the unedited cases right"
        elif not tried:
            why = "no edit applies to the cases that it got right, or the budget is too small"
        summary = f"Not assessed: {why}.{missed}"
        return Finding(name, evidence.model, SEARCH, None, "not_assessed", "major", summary)
    if not finds:
        summary = (
            f"The search confirmed no failure in {counted(len(tried), 'edited text')}. That clears "
            f"nothing: a longer search, or an audit, may find one.{missed}"
        )
        return Finding(
            *(name, evidence.model, SEARCH, None, "inconclusive", "major", summary, CONDITION),
            plain=summary,
        )
    neutral = sum(find.neutral for find in finds)
    stressed = len(finds) - neutral
    severity: Severity = "major" if stressed > neutral else "minor"
    summary = (
        f"The search confirmed {counted(stressed, 'failure')}, and its control, which only rewords "
        f"a case, confirmed {neutral or 'none'}. "
        + ("" if stressed > neutral else "So the model is brittle under any wording. ")
        + f"For example, {finds[0].sentence[0].lower()}{finds[0].sentence[1:]}{missed}"
    )
    if any(find.reader for find in finds):
        summary += " A search finds a reader's slips as well as a model's, so read the replies."
    # A reader wrongly flags so many sound texts that a search would always find some.
    proven = any(find.after != FAULTY for find in finds)
    return Finding(
        *(name, evidence.model, SEARCH, None, "fail" if proven else "inconclusive"),
        "critical" if finds[0].critical else severity,
        summary,
        CONDITION,
        CONSEQUENCE if finds[0].critical else "The same patient could get other advice.",
        evidence="replicated" if proven else "observed once",
        examples=tuple(Example(f.case, f.trials, f.sentence) for f in finds[:MOST_EXAMPLES]),
        example_count=len(finds),
        plain=summary,
    )
