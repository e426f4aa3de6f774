"""The first page, for a reader who is no statistician: what goes on it, and how much fits.

Each passage is given a number of printed lines, and the stylesheet holds it to them, so that the
page is one sheet in any font. Whatever is left off is counted, and stands later in the report.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rich.cells import cell_len

from medstress.findings.figures import GROUP_CALIBRATION, Chart, Table
from medstress.findings.phrasing import capital, counted, leading_check
from medstress.findings.results import Finding, Results
from medstress.findings.status import SEVERITIES
from medstress.findings.verdict import Verdict, verdict
from medstress.report import caveats, names
from medstress.report.headlines import (
    cleared,
    in_turn,
    judged_models,
    of_a_group,
    of_the_data,
    sentence,
    some_of,
    title,
    titles,
    undecided,
    was_seen,
    worst_first,
)
from medstress.report.marking import clip
from medstress.report.text import pathless
from medstress.report.worst_case import CASE, Pieces, WorstCase, worst_case
from medstress.store.trial import BASELINE

#: A sheet in the smallest type and the widest common font: its lines, and the characters in a line
#: of the whole width, of a failure beside its tag, and of one of two columns.
SHEET, LINE, FAILURE_LINE, HALF_LINE = 66, 108, 97, 50
#: The type is made this much larger, where all that there is to say then still fits.
SCALES = (1.2, 1.15, 1.1, 1.05, 1.0)
#: Lines that the headings and margins take, and that a picture may.
FRAME, PICTURE = 16, 16
LIST_LINES = 12
MOST_MODELS, MOST_COLUMNS = 6, 3
#: The largest grid of right against given answers that can be read at half the page's width.
MOST_ROWS, MOST_LEVELS = 8, 6
_SOURCES = {"built-in bank": "medstress's set of invented patients", "scenarios": "written scripts"}
_WORST_FIRST = ("missed", "undecided", "met")


@dataclass(frozen=True, slots=True)
class Passage:
    lead: str
    text: str
    #: The finding that it leads to.
    finding: Finding | None = None


def lines(passage: Passage | str, width: float) -> int:
    lead, text = ("", passage) if isinstance(passage, str) else (passage.lead, passage.text)
    # Bold type is wider.
    return math.ceil((1.15 * cell_len(lead) + cell_len(text)) / width)


@dataclass(frozen=True, slots=True)
class Panel:
    """Several models side by side, on the tests that went worst."""

    columns: list[Passage]
    #: A model, its verdict, its finding and count in each column, and its other failures.
    rows: list[tuple[str, Verdict, list[tuple[Finding | None, str]], int]]
    left_off: str
    #: Who passed, so that the best of a bad lot is not taken for a winner.
    caution: str


@dataclass(frozen=True, slots=True)
class FirstPage:
    title: str
    tested: list[Passage]
    word: str
    verdict: Passage
    marks: list[Passage]
    warnings: list[Passage]
    failures: list[Passage]
    rest: list[Passage]
    panel: Panel | None
    shown: WorstCase | None
    #: Without either, the page draws how often each of `bars` went wrong.
    picture: Table | Chart | None
    bars: list[Finding]
    untested: list[str]
    trust: list[str]
    #: Stands in the place of `shown`, where that is a row of a table, with little to show.
    aside: Sequence[Passage] = ()
    #: What a predictive model gets wrong on ordinary patients, even if that fails no test.
    everyday: Sequence[Passage] = ()
    scale: float = 1.0

    def lines(self, passage: Passage | str, width: int = LINE) -> int:
        return lines(passage, width / self.scale)

    def fits(self) -> bool:
        used = FRAME + self.lines(self.verdict.text, FAILURE_LINE)
        used += sum(map(self.lines, (*self.tested, *self.marks, *self.warnings, *self.rest)))
        used += sum(map(self.lines, self.everyday))
        used += sum(self.lines(passage, FAILURE_LINE) for passage in self.failures)
        used += len(self.failures) // 3 + (len(self.panel.rows) + 7 if self.panel else 0)
        case = sum(self.lines(passage, HALF_LINE) for passage in self.aside)
        if shown := self.shown:
            texts = (_text(shown.sent), _text(shown.reply), shown.moral)
            case = 2 + 11 * bool(shown.pictures) + sum(self.lines(t, HALF_LINE) for t in texts)
        used += max(case, _picture_lines(self.picture) or 4 * len(self.bars))
        used += max(
            sum(self.lines(p, HALF_LINE) for p in some) for some in (self.untested, self.trust)
        )
        return used * self.scale <= SHEET


def _picture_lines(picture: Table | Chart | None) -> int:
    if isinstance(picture, Chart):
        return PICTURE + sum(lines(series.name, HALF_LINE) - 1 for series in picture.series)
    return min(PICTURE, 10 + len(picture.rows)) if picture else 0


def _text(pieces: Pieces) -> str:
    return "".join(piece for piece, _ in pieces)


def first_page(
    results: Results, heading: str = "", change: tuple[str, Passage, list[Passage]] | None = None
) -> FirstPage:
    """A comparison brings its `change`: a verdict's word and text, and what the audits were."""
    verdicts = {name: verdict(results, name) for name in judged_models(results)}
    worst = worst_first(results)
    leading = in_turn(worst)
    word, banner, about = change or (*overall(results, verdicts), [])
    model = next((finding.model for finding in leading), next(iter(verdicts), None))
    kind = "Stress test of" if _stresses(results) else "Audit of"
    kind = "Search for failures in" if results.provenance.settings.get("budget") else kind
    marks = caveats.pass_marks(results)
    whole = FirstPage(
        heading or f"{kind} {_named(list(verdicts))}",
        [*_tested(results), *about],
        word,
        banner,
        [Passage(*marks)] if marks else [],
        _warnings(results),
        [],
        [],
        _panel(results, verdicts, worst) if len(verdicts) > 1 else None,
        None,
        _picture(results, leading, model),
        _bars([*leading, *(f for f in results.findings if not of_a_group(results, f))], model),
        _within(caveats.untested(results)),
        _within(caveats.trust(results)),
    )

    def telling(count: int, scale: float, room: int = CASE) -> FirstPage:
        told = sorted(leading[:count], key=lambda f: SEVERITIES.index(f.severity))
        failures = [_failure(results, finding) for finding in told]
        (left, seen), shown = _rest(results, worst, told), worst_case(results, told, room)
        page = replace(whole, failures=failures, scale=scale)
        if results.kind == "tabular":
            page = replace(page, everyday=_unstressed(results, told))
        if shown and not (shown.reply or shown.pictures):
            return replace(
                page, rest=left, aside=[*seen, Passage(shown.heading, _text(shown.sent))]
            )
        return replace(page, rest=left + seen, shown=shown)

    # The sign that made a case an emergency often comes last, so the whole case is tried first.
    pages = [telling(len(leading), scale, room) for room in (2 * CASE, CASE) for scale in SCALES]
    pages += [telling(count, 1.0) for count in range(len(leading) - 1, 0, -1)]
    # Where even one failure is too much, the page gives up what the next page repeats.
    last = pages[-1]
    pages += [
        replace(last, rest=last.rest[:1]),
        replace(last, rest=last.rest[:1], shown=None, aside=(), picture=None, bars=[]),
    ]
    return next((page for page in pages if page.fits()), pages[-1])


def _named(models: Sequence[str]) -> str:
    joined = " and ".join(models)
    short = len(models) == 1 or (len(models) == 2 and cell_len(joined) <= 28)
    return clip(joined, 60) if short else f"{len(models)} models"


def overall(results: Results, verdicts: dict[str, Verdict]) -> tuple[str, Passage]:
    """The worst verdict, and what stands behind it."""
    words = Counter[str](one.word for one in verdicts.values())
    word = next((word for word in _WORST_FIRST if words[word]), "undecided")
    lead = names.VERDICTS[word]
    if len(words) > 1:
        parts = [f"{words[w]} {names.SHORT_VERDICTS[w].lower()}" for w in _WORST_FIRST if words[w]]
        lead = f"The criteria: {', '.join(parts)}"
    elif len(verdicts) > 1:
        every = "Both" if len(verdicts) == 2 else "All"
        lead = "None of them can be judged" if word == "undecided" else f"{every} {lead.lower()}"
    worst = worst_first(results)
    said = []
    if failed := [finding.severity for finding in worst if finding.status == "fail"]:
        critical = failed.count("critical")
        gravely = " critically" if critical == len(failed) else f", {critical} critically"
        said.append(f"{counted(len(failed), 'test')} failed" + gravely * bool(critical))
        if data := sum(f.status == "fail" and of_the_data(f) for f in worst):
            said.append(f"in {data} of them the fault is in the data, not the product")
    elif seen := {finding.model for finding in worst if was_seen(results, finding)}:
        lead = names.SEEN
        lead += f" in {len(seen)} of {len(verdicts)} models" * (len(verdicts) > 1)
        said.append("those errors really happened")
        few = ": the distinct cases are too few" * all(finding.more_cases for finding in worst)
        said.append(f"what is open is how often they would happen in real use{few}")
    elif worst:
        said.append("there may have been grave errors, but they are in doubt")
    elif word == "met":
        said.append("no test that was made failed or was left undecided")
    if any(f.status == "inconclusive" and f not in worst for f in results.findings):
        said.append("some tests could not be decided")
    doubts = Counter(doubt for one in verdicts.values() for doubt in one.doubts)
    said += [d if n == len(verdicts) else f"for {n} of them, {d}" for d, n in doubts.items()]
    said += ["this is not a pass"] * (word == "undecided" and not lead.startswith(names.SEEN))
    return word, Passage(lead, " ".join(f"{capital(clause)}." for clause in said))


def _failure(results: Results, finding: Finding) -> Passage:
    lead, text = clip(title(finding), 40), sentence(finding)
    if finding.probe == BASELINE and text[:1].isdigit() and _stresses(results):
        text = f"With no stress, {text}"
    if len(judged_models(results)) > 1:
        lead = f"{clip(finding.model, 32)} · {lead}"
    if finding.probe.endswith(".critical_events") and not finding.slice:
        events = (
            e
            for e in results.critical_events
            if (e.model, e.probe) == (finding.model, finding.probe)
        )
        arms = Counter(event.arm for event in events)
        for arm, count in arms.most_common(1):
            if arm != BASELINE and 2 * count > arms.total():
                most = "All" if count == arms.total() else "Most"
                text += f" {most} followed one kind of edit: {names.plain_title(arm).lower()}."
    if finding.probe == "tabular.drift" and of_the_data(finding):
        own = (f for f in results.findings if (f.model, f.probe) == (finding.model, finding.probe))
        if any(f.status == "fail" and not f.slice for f in own):
            text += " If the dates agree, this and its performance over time may be one problem."
    return Passage(f"{lead}.", clip(text, 300), finding)


def _stresses(results: Results) -> list[Finding]:
    made = (f for f in results.findings if f.status != "not_assessed")
    return [finding for finding in made if not names.is_unstressed(finding.probe)]


def _tested(results: Results) -> list[Passage]:
    source, purpose = results.provenance, results.purpose
    passages = []
    if use := f"{purpose.intended_use} {purpose.population}".strip():
        passages.append(Passage("Intended use:", clip(use, 195)))
    unit = next((n for n in ("cases asked", "patients", "cases", "rows") if n in source.counts), "")
    said = f"{source.counts[unit]:,} {unit.removesuffix(' asked')}" if unit else "counts"
    if unit == "patients" and source.counts.get("rows", 0) > source.counts[unit]:
        said = f"{source.counts['rows']:,} records of {said}"
    if 0 < (distinct := source.counts.get("distinct scenarios", 0)) < source.counts.get(unit, 0):
        said = f"{counted(distinct, 'distinct scenario')}, in {source.counts[unit]:,} versions,"
    if source.data:
        said += f" from {_SOURCES.get(source.data, clip(source.data, 44))}"
    if outcome := results.kind == "tabular" and source.settings.get("label"):
        said += f", predicting the outcome “{clip(str(outcome), 24)}”"
    if results.access == "documents":
        said += f" ({'predictions' if results.kind == 'tabular' else 'replies'} recorded earlier)"
    if any(check.name == "over_caution" for f in results.findings for check in f.checks):
        said += ". Each hazard also has a harmless version, which is counted apart"
    if stresses := _stresses(results):
        lead = "Our stress tests" if results.kind == "language" else "Tested for"
        return [*passages, Passage("Tested on", f"{said}. {lead}: {titles(stresses, 105)}.")]
    return [*passages, Passage("Tested on", f"{said}. We added no stress of our own.")]


def _warnings(results: Results) -> list[Passage]:
    """The label of a demonstration comes first, and then what clinicians have said."""
    ranked = sorted(results.warnings, key=lambda w: ("demonstration" not in w, "linician" not in w))
    # A last sentence that names a flag is for whoever runs the audit. The next page has it.
    told = (re.sub(r"(?<=\.) [^.]* --[a-z][^.]*\.$", "", pathless(w)) for w in ranked[:2])
    shown = [clip(warning, 300 if len(ranked) == 1 else 195) for warning in told]
    if more := len(ranked) - len(shown):
        shown[-1] = f"{clip(shown[-1], 160)} The next page has {counted(more, 'more warning')}."
    return [Passage("Warning:", warning) for warning in shown]


def _rest(
    results: Results, worst: Sequence[Finding], told: Sequence[Finding]
) -> tuple[list[Passage], list[Passage]]:
    """What has no sentence of its own: the problems that are left, and what else was found."""
    passages = []
    many = len(judged_models(results)) > 1
    if left := [finding for finding in worst if finding not in told]:
        named = titles(left, 130) + f" ({some_of((f.model for f in left), 80)})" * many
        lead = f"{counted(len(left), 'more problem')}, listed on the next page:"
        passages.append(Passage(lead, f"{named}."))
    if unsettled := undecided(results.findings, told):
        why = "for too few cases" if all(f.more_cases for f in unsettled) else "so not passed"
        passages.append(Passage(f"Undecided, {why}:", f"{titles(unsettled, 92, partly=True)}."))
    problems, passages, sound = passages, [], cleared(results.findings)
    if results.kind == "language":
        passages += _unstressed(results, told)
    elif _unstressed(results, told):
        sound = [finding for finding in sound if finding.probe != BASELINE]
    if seen := caveats.unjudged(results):
        passages.append(Passage("Also seen:", seen))
    if sound:
        passages.append(Passage("No failure found, at these pass marks:", f"{titles(sound, 85)}."))
    return problems, passages


def _unstressed(results: Results, told: Sequence[Finding]) -> list[Passage]:
    """How a lone model does on the cases as they are, unless a failure has said so."""
    floors = [f for f in results.findings if f.probe == BASELINE and f.plain]
    if len(judged_models(results)) > 1 or not floors or any(f in told for f in floors):
        return []
    gravest = min(floors, key=lambda f: (" & " in (f.slice or ""), SEVERITIES.index(f.severity)))
    text = clip(gravest.plain, 210)
    if results.kind == "language":
        return [Passage("With no stress:", text)]
    if gravest in cleared(results.findings):
        text += " That meets the pass marks, but may not be good enough."
    return [Passage("Day to day, with no stress:", text)]


def _panel(results: Results, verdicts: dict[str, Verdict], worst: Sequence[Finding]) -> Panel:
    leads: dict[tuple[str, str | None], Finding] = {}
    # Each model's own worst comes first, or one that fails elsewhere would show only good counts.
    firsts = {finding.model: finding for finding in reversed(worst)}
    for finding in [*(f for f in worst if firsts[f.model] is f), *in_turn(worst)]:
        leads.setdefault((finding.probe, finding.slice), finding)
    labels = {
        key: check.label if (check := leading_check(finding.checks)) else ""
        for key, finding in list(leads.items())[:MOST_COLUMNS]
    }
    found = {(f.model, f.probe, f.slice): f for f in results.findings}
    order = [finding.model for finding in worst] + list(verdicts)
    models = sorted(verdicts, key=lambda m: (_WORST_FIRST.index(verdicts[m].word), order.index(m)))
    rows = []
    for model in models[:MOST_MODELS]:
        cells = []
        for key, label in labels.items():
            own = found.get((model, *key))
            tally = next((c.tally for c in own.checks if c.label == label), None) if own else None
            counts = tally and (tally.cases or (tally.count, tally.of))
            cells.append((own, "{:,} of {:,}".format(*counts) if counts else ""))
        failed = [f for f in worst if f.model == model and f.status == "fail"]
        rows.append(
            (model, verdicts[model], cells, sum((f.probe, f.slice) not in labels for f in failed))
        )
    others = Counter(names.SHORT_VERDICTS[verdicts[m].word].lower() for m in models[MOST_MODELS:])
    met = sum(one.word == "met" for one in verdicts.values())
    left_off = ", ".join(f"{count} {word}" for word, count in others.items())
    return Panel(
        [Passage(title(leads[key]), label) for key, label in labels.items()],
        rows,
        left_off and f"Not shown: {left_off}.",
        f"{f'Only {met}' if met else 'None'} of them met the criteria." * (met < len(models)),
    )


def fits_a_grid(table: Table) -> bool:
    return 0 < len(table.marks) <= MOST_ROWS and len(table.marks[0]) <= MOST_LEVELS


def _picture(
    results: Results, leading: Sequence[Finding], model: str | None
) -> Table | Chart | None:
    """Right against given answers where the model did worst, or a predictive model's own chart."""
    own = [figure for figure in results.figures if model in (None, figure.model)]
    grids = {table.probe: table for table in own if isinstance(table, Table) and fits_a_grid(table)}
    stressed = bool(leading) and leading[0].probe != BASELINE
    probes = sorted(grids, key=lambda probe: (probe == BASELINE) == stressed)
    drawn = [chart for chart in own if isinstance(chart, Chart)]
    groups = {(c.probe, c.slice): c for c in drawn if c.title == GROUP_CALIBRATION}
    failed = [(f.probe, f.slice) for f in leading if (f.model, f.status) == (model, "fail")]
    # Where it fails for everyone, no one group is the story.
    group = next((groups.get(key) for key in failed if key in groups or key[0] == BASELINE), None)
    charts = {chart.title: chart for chart in drawn} | {GROUP_CALIBRATION: group}
    pictures = [*map(grids.get, probes), *map(charts.get, names.LEADING_CHARTS)]
    return next(filter(None, pictures), None)


def grid_caption(grid: Table) -> str:
    """Which replies a grid counts, since the sentences above it may count others."""
    if grid.probe == BASELINE:
        return "Replies to the cases with no stress."
    test = names.plain_title(grid.probe).lower()
    return f"Replies in one test: {test}. A patient can have several."


def _bars(findings: Sequence[Finding], model: str | None) -> list[Finding]:
    checks = {f.id: (f, leading_check(f.checks)) for f in findings if f.model == model}
    tallies = ((finding, check and check.tally) for finding, check in checks.values())
    return [f for f, tally in tallies if tally and tally.of and tally.reverse is None][:4]


def _within(items: Sequence[str]) -> list[str]:
    kept = list(items)
    while sum(lines(item, HALF_LINE) for item in kept) > LIST_LINES - (len(kept) < len(items)):
        kept.pop()
    return kept + ["More is under “Limits and next steps”."] * (len(kept) < len(items))
