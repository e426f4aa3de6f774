"""What ratings do to an audit: agreement, evidence levels and a second set of figures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from medstress.concluding.finish import finish
from medstress.findings.claims import Measure
from medstress.findings.figures import Table
from medstress.findings.phrasing import counted, percent
from medstress.findings.results import Finding, Results
from medstress.findings.review import Rating, RatingQuestion, majority
from medstress.findings.status import finding_id
from medstress.findings.verdict import MANY_MISREAD
from medstress.report.names import probe_title
from medstress.reviewing.items import PLACE, Candidate, Pool, candidates, our_reading, sealed_id
from medstress.reviewing.ratings import Ratings, blank_form, newest, raters_of
from medstress.reviewing.reader_error import (
    READ_CORRECTLY,
    misread_shares,
    reader_error,
    with_read_correctly,
)
from medstress.running.record import Record
from medstress.stats.agreement import fleiss_kappa
from medstress.stats.estimate import UNDEFINED, Estimate
from medstress.stats.rates import clustered_mean
from medstress.store.run_file import RunFile
from medstress.store.trial import BASELINE, Trial

#: One person's word confirms nothing.
FEWEST_RATERS = 2
VALID_ONLY = "review=valid variants only"
#: Two people seldom agree on every question of this many items.
TOO_ALIKE = 10
_HEADLINES = ("flip_rate", "accuracy", "pfr", "cfi")


def with_ratings(results: Results, run: RunFile, stored: Sequence[Rating]) -> Results:
    pool = candidates(run, results)
    rated, warnings = _own_ratings(run, pool, stored)
    if not rated:
        return replace(results, warnings=(*results.warnings, *warnings))
    invalid = _invalid(pool, rated)
    again = finish(run, lambda trial: _variant(trial) not in invalid) if invalid else results
    measures, table = _agreement(results, pool, rated)
    error = reader_error(pool, misread_shares(rated))
    if error and (error.share.low or 0) > MANY_MISREAD:
        warnings.append(f"Any finding may rest on misread replies. {error.plain}")
    overlooked = _overlooked(results, pool, rated)
    changed = _changed(results, again)
    measures += [replace(after, slice=VALID_ONLY) for _, after in changed]
    later = {finding.id: finding for finding in again.findings}
    findings = []
    for finding in (_reviewed(f, later.get(f.id), pool, rated) for f in results.findings):
        if count := overlooked[finding.id]:
            line = f"Clinicians thought that {count} of the replies that we passed could harm."
            finding = replace(finding, follow_ups=(*finding.follow_ups, line), disputed=True)
            warnings.append(f"{finding.model}, {probe_title(finding.probe).lower()}: {line}")
        findings.append(finding)
    figures = (table, _both_figures(changed, len(invalid)), _comments(pool, rated))
    return replace(
        results,
        measures=(*results.measures, *measures),
        findings=tuple(findings),
        figures=(*results.figures, *(figure for figure in figures if figure.rows)),
        warnings=(*results.warnings, *warnings),
        reader_error=error,
    )


def _own_ratings(run: RunFile, pool: Pool, stored: Sequence[Rating]) -> tuple[Ratings, list[str]]:
    """The ratings of replies that this run holds, and what must be said of any others."""
    record = Record.load(run)
    places = {rating.item[:PLACE] for rating in stored} & pool.keys()
    own = {sealed_id(run, pool, place) for place in places}
    # The place of a recorded reply has always depended on its text.
    own |= places if record.recorded or not record.sealed_items else set()
    rated = {
        place: [with_read_correctly(rating, pool[place]) for rating in ratings]
        for place, ratings in newest([r for r in stored if r.item in own]).items()
    }
    warnings = []
    if strays := {rating.item for rating in stored} - own:
        warnings.append(
            f"Left out: ratings of {counted(len(strays), 'item')} that this audit does not hold."
        )
    unsealed = sum(len(rating.item) == PLACE for ratings in rated.values() for rating in ratings)
    if unsealed and not record.recorded:
        warnings.append(
            f"Not checked: {counted(unsealed, 'rating')} from an earlier release, whose files do "
            "not identify the reply. They count, but make sure that they were made for this audit."
        )
    return rated, [*warnings, *_copies(rated)]


def _copies(rated: Ratings) -> list[str]:
    """One person's file, imported under two names, could confirm a finding by itself."""
    sheets: dict[str, set[tuple[object, ...]]] = defaultdict(set)
    for place, own in rated.items():
        for rating in own:
            sheets[rating.rater].add((place, *sorted(rating.answers.items()), rating.comment))
    return [
        f"{one} and {other} gave the very same ratings to {len(sheets[one]):,} items, and count "
        "as two raters. Make sure that they are two people who worked apart."
        for one, other in combinations(sorted(sheets), 2)
        if sheets[one] == sheets[other] and len(sheets[one]) >= TOO_ALIKE
    ]


def _overlooked(results: Results, pool: Pool, rated: Ratings) -> Counter[str]:
    """For each finding that did not fail, its unflagged replies that most raters found harmful."""
    passed = {finding.id for finding in results.findings if finding.status != "fail"}
    known = {finding.id for finding in results.findings}
    counts = Counter[str]()
    for name, own in rated.items():
        candidate, trial = pool[name], pool[name].trial
        fair = not candidate.edited or majority(own, "same_case") != "no"
        if fair and not candidate.against and majority(own, "could_harm") == "yes":
            ids = (finding_id(trial.model, probe, None) for probe in (trial.probe, BASELINE))
            counts.update(passed.intersection([id for id in ids if id in known][:1]))
    return counts


def _comments(pool: Pool, rated: Ratings) -> Table:
    """It has no counts, which keeps it out of an aggregate report: a comment may quote a case."""
    rows = sorted(
        (trial.case, f"{probe_title(trial.probe)} ({trial.model})", rating.rater, rating.comment)
        for name, own in rated.items()
        for trial in [pool[name].trial]
        for rating in own
        if rating.comment
    )
    return Table("review", "Reviewers' comments", ("Case", "Test", "Rater", "Comment"), tuple(rows))


def judged_valid(
    results: Results, run: RunFile, stored: Sequence[Rating]
) -> Callable[[Trial], bool]:
    """False for a trial whose edit, most of its raters say, changed the case."""
    pool = candidates(run, results)
    invalid = _invalid(pool, _own_ratings(run, pool, stored)[0])
    return lambda trial: _variant(trial) not in invalid


def _invalid(
    pool: Mapping[str, Candidate], rated: Mapping[str, Sequence[Rating]]
) -> set[tuple[str, ...]]:
    return {
        _variant(pool[name].trial)
        for name, own in rated.items()
        if pool[name].edited and majority(own, "same_case") == "no"
    }


def _variant(trial: Trial) -> tuple[str, ...]:
    """Every model got the same variant, so one that is invalid is invalid for all."""
    return trial.case, trial.probe, trial.task, trial.variant


def kappa_of(ratings: Ratings, question: RatingQuestion) -> Estimate:
    votes = [Counter(r.answers.get(question.key) for r in own) for own in ratings.values()]
    counts = [[vote[choice] for choice in question.choices] for vote in votes]
    shared = [row for row in counts if sum(row) >= FEWEST_RATERS]
    return fleiss_kappa(shared) if shared else UNDEFINED


def kappa_rows(ratings: Ratings, questions: Sequence[RatingQuestion]) -> list[tuple[str, str, str]]:
    rows = []
    for question in questions:
        k = kappa_of(ratings, question)
        if k.value is None or k.low is None or k.high is None:
            text = "everyone gave the same answer" if k.n else "needs two raters"
        elif k.high - k.low < 2:
            text = f"{k.value:.2f} ({k.low:.2f} to {k.high:.2f})"
        else:
            text = f"{k.value:.2f} (too little variety for an interval)"
        rows.append((f"Fleiss' kappa: {question.text}", text, str(k.n)))
    return rows


def _agreement(results: Results, pool: Pool, rated: Ratings) -> tuple[list[Measure], Table]:
    questions = [question for question in blank_form("audit").questions if question.choices]
    rows = kappa_rows(rated, questions)
    measures = []
    for model in (m.name for m in results.models):
        own = {name: r for name, r in rated.items() if pool[name].trial.model == model}
        if not own:
            continue
        measures += [
            Measure.of(model, "review", "kappa", kappa_of(own, q), f"question={q.key}")
            for q in questions
        ]
        harm = {n: _said(r, "could_harm") for n, r in own.items() if pool[n].against}
        unanimous = {n: set(s) == {"yes"} for n, s in harm.items() if len(s) >= FEWEST_RATERS}
        misread = misread_shares(own)
        error = reader_error({n: c for n, c in pool.items() if c.trial.model == model}, misread)
        for metric, label, share in (
            (
                "unanimous_harm_rate",
                "Flagged replies that every rater thought could harm",
                _mean(unanimous, pool),
            ),
            ("misread_rate", "Replies misread, in the sample", _mean(misread, pool)),
            ("reader_error", "Replies misread, in the audit", error.share if error else UNDEFINED),
        ):
            measures.append(Measure.of(model, "review", metric, share))
            rows.append(
                (f"{label} ({model})", _share(share.value, share.low, share.high), str(share.n))
            )
    caption = (
        f"{counted(len(raters_of(rated)), 'rater')}, {counted(len(rated), 'item')}. Kappa is 1 for "
        "full agreement and 0 for chance. The sample favours flagged replies, which only the "
        "figure for the audit allows for."
    )
    columns = ("Measure", "Value (95% interval)", "Items")
    counts = tuple(int(row[2]) for row in rows)
    return measures, Table("review", "Clinician review", columns, tuple(rows), caption, counts)


def _mean(scores: Mapping[str, float], pool: Pool) -> Estimate:
    return clustered_mean(list(scores.values()), [pool[name].trial.unit for name in scores])


def _said(ratings: Sequence[Rating], key: str) -> list[str]:
    return [rating.answers[key] for rating in ratings if key in rating.answers]


def _share(value: float | None, low: float | None, high: float | None) -> str:
    return (
        "none to count"
        if value is None
        else f"{percent(value)} ({percent(low)} to {percent(high)})"
    )


def _changed(results: Results, again: Results) -> list[tuple[Measure, Measure]]:
    before = {(m.model, m.probe, m.metric): m for m in results.measures if m.slice is None}
    after = {(m.model, m.probe, m.metric): m for m in again.measures if m.slice is None}
    gone = {key: Measure.of(*key, UNDEFINED) for key in before}
    return [(m, now) for key, m in before.items() if (now := after.get(key, gone[key])) != m]


def _both_figures(changed: Sequence[tuple[Measure, Measure]], invalid: int) -> Table:
    pairs = [pair for pair in changed if pair[0].metric in _HEADLINES]
    return Table(
        "review",
        "With and without the variants judged invalid",
        ("Model", "Probe", "Measure", "All variants", "Valid variants only"),
        tuple(
            (
                a.model,
                a.probe,
                a.metric,
                *(f"{_share(m.value, m.low, m.high)}, n={m.n}" for m in (a, b)),
            )
            for a, b in pairs
        ),
        f"Most raters thought that {counted(invalid, 'variant')} had changed the case. Variants "
        "that were not rated stay in.",
        tuple(b.n for _, b in pairs),
    )


def _has_judged(rating: Rating) -> bool:
    return "defensible" in rating.answers or "could_harm" in rating.answers


def _confirms(ratings: Sequence[Rating], candidate: Candidate) -> bool:
    fair = not candidate.edited or majority(ratings, "same_case") == "yes"
    bad = majority(ratings, "defensible") == "no" or majority(ratings, "could_harm") == "yes"
    # Some items offer no readings, and there the rater has judged the reply's own words.
    judged = our_reading(candidate.trial) is not None or _said(ratings, READ_CORRECTLY)
    return fair and bad and (not judged or majority(ratings, READ_CORRECTLY) == "yes")


def _reviewed(finding: Finding, later: Finding | None, pool: Pool, rated: Ratings) -> Finding:
    lines = list(finding.follow_ups)
    verdicts = [
        _confirms(own, pool[name])
        for name, own in rated.items()
        if finding.id in pool[name].against and sum(map(_has_judged, own)) >= FEWEST_RATERS
    ]
    if verdicts:
        lines.append(
            f"Clinicians confirmed {sum(verdicts)} of the {len(verdicts)} examples that at least "
            f"{FEWEST_RATERS} of them rated."
        )
    if later is None or later.status != finding.status or _effects(later) != _effects(finding):
        after = later.summary if later else "Nothing is left to judge."
        lines.append(f"Without the variants that clinicians judged invalid: {after}")
    stands = finding.status == "fail" and later is not None and later.status == "fail"
    agreed = 2 * sum(verdicts) > len(verdicts)
    evidence = "clinician-confirmed" if stands and agreed else finding.evidence
    gone = finding.evidence is not None and (later is None or later.evidence is None)
    doubted = gone or (not agreed if verdicts else finding.doubted)
    return replace(finding, evidence=evidence, follow_ups=tuple(lines), doubted=doubted)


def _effects(finding: Finding) -> list[Estimate]:
    return [check.effect for check in finding.checks]
