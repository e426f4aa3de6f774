"""A comparison of two audits, as a page and as lines for the terminal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from medstress.findings.comparison import CHANGES, Comparison, Difference, ModelComparison, title
from medstress.findings.phrasing import capital, counted, describe, group_in_words, percent
from medstress.findings.results import Finding, Results
from medstress.findings.verdict import verdict
from medstress.report.first_page import FirstPage, Passage, first_page, overall
from medstress.report.headlines import sentence, some_of, worst_first
from medstress.report.html import environment
from medstress.report.marking import clip
from medstress.report.names import metric_title, plain_metric, plain_title, probe_title
from medstress.report.scales import number
from medstress.report.text import aligned, pathless, printable

MEANINGS = {
    "new": "Fails now, and was not shown to fail before.",
    "persisting": "Fails in both audits.",
    "unresolved": "Failed before. It is not shown now, but neither is it shown to be mended.",
    "fixed": "Failed before, is now ruled out, and the same cases did significantly better.",
}
MOST_WORSENINGS = 8
_FATES = {
    "new": "new",
    "persisting": "there before too",
    "unresolved": "no longer seen but not shown to be fixed",
    "fixed": "fixed",
}
_AFTER = {"new": " This is new.", "persisting": " It failed this before too."}


def difference_rows(differences: Sequence[Difference]) -> list[tuple[str, ...]]:
    """The header, then a row for each difference."""

    def figure(value: float | None, form: str = ".3f") -> str:
        return "" if value is None else format(value, form)

    header: list[tuple[str, ...]] = [
        ("probe and measure", "old", "new", "difference", "95% interval", "n")
    ]
    return header + [
        (
            d.name,
            figure(d.old),
            figure(d.new),
            figure(d.value, "+.3f"),
            "" if d.low is None else f"{figure(d.low, '+.3f')} to {figure(d.high, '+.3f')}",
            f"{d.n:,}",
        )
        for d in differences
    ]


def worsening_lines(model: ModelComparison) -> list[str]:
    differences = {d.worsening: d for d in (*model.differences, *model.unpaired)}
    lines = []
    for finding in model.worsened:
        d = differences[finding.slice or ""]
        where = probe_title(d.probe) + (f", {d.slice}" if d.slice else "")
        check = replace(finding.checks[0], label=metric_title(d.metric))
        unpaired = " Unpaired, so it may be case mix." * (d.basis == "unpaired")
        lines.append(f"{where}. {describe(check)}.{unpaired}")
    return lines


def _first_page(comparison: Comparison) -> tuple[Results, FirstPage]:
    """That of the new audit, led by what changed. Only the models that were compared are on it."""
    models = comparison.models
    changes = {one.new.id: one.change for m in models for one in m.findings if one.new}
    worse = {f.id: _in_plain_words(m, f) for m in models for f in m.worsened}
    # Most worsenings say one thing again by another measure.
    unsaid = set(worse) - set([name for name, said in worse.items() if said][:2])
    findings = tuple(
        replace(f, plain=worse.get(f.id) or f"{sentence(f)}{_AFTER.get(changes.get(f.id, ''), '')}")
        for f in comparison.results.findings
        if f.model in {model.new for model in models} and f.id not in unsaid
    )
    warnings = (*comparison.warnings, *comparison.results.warnings)
    results = replace(comparison.results, findings=findings, warnings=warnings)
    distinct = {finding.id for finding in worst_first(results)}
    fates = Counter[str](
        one.change
        for model in models
        for one in model.findings
        if not (one.new and one.new.status == "fail") or one.new.id in distinct
    )
    word, own = overall(results, {m.new: verdict(results, m.new) for m in models})
    said = ", ".join(f"{fates[fate]} {words}" for fate, words in _FATES.items() if fates[fate])
    text = f"Failures: {said}. " if said else "No test failed in either audit. "
    if worse:
        banner = Passage(
            "The new version is worse",
            f"{text}{counted(len(worse), 'figure')} grew worse. {own.lead}.",
        )
    else:
        # Not shown to be worse is no pass, so the banner stays the new audit's own verdict.
        banner = Passage(own.lead, f"{text}No figure was shown to have grown worse.")
    differed = some_of((pathless(item) for model in models for item in model.differed), 180, "; ")
    about = [Passage("What differed:", f"{capital(differed) or 'Nothing that the audits record'}.")]
    name = clip(models[0].new, 22) if len(models) == 1 else f"{len(models)} models"
    return results, first_page(results, f"New audit against old: {name}", (word, banner, about))


def _in_plain_words(model: ModelComparison, worsening: Finding) -> str:
    """Empty where the worsening only repeats a new failure."""
    d = next(d for d in (*model.differences, *model.unpaired) if d.worsening == worsening.slice)
    where = (
        f"{plain_title(d.probe)}, among patients {group_in_words(d.slice)}"
        if d.slice
        else plain_title(d.probe)
    )
    if d.basis == "tested":
        new = any((f.change, f.probe, f.slice) == ("new", d.probe, d.slice) for f in model.findings)
        return "" if new else f"{where}: a known failure has grown."
    show = percent if worsening.checks[0].unit == "share" else number
    said = f"{where}: {plain_metric(d.metric)} went from {show(d.old)} to {show(d.new)}."
    return said + " The cases differed, which may be the cause." * (d.basis == "unpaired")


def render_comparison(comparison: Comparison) -> str:
    results, page = _first_page(comparison)
    template = environment().get_template("comparison.html")
    return template.render(
        c=comparison,
        r=results,
        page=page,
        meanings=MEANINGS,
        difference_rows=difference_rows,
        worsening_lines=worsening_lines,
    )


def comparison_lines(comparison: Comparison) -> list[str]:
    lines = []
    for model in comparison.models:
        lines += [f"{model.old} (old) against {model.new} (new)", ""]
        lines += _listed("differed", model.differed, "nothing that the audits record")
        for heading, differences in (("", model.differences), ("Unpaired:", model.unpaired)):
            # The page has every slice.
            shown = [d for d in differences if d.probe == "baseline" or not d.slice]
            if shown:
                lines += ["", *filter(None, [heading]), *aligned(difference_rows(shown))]
        worse = worsening_lines(model)[:MOST_WORSENINGS]
        if more := len(model.worsened) - len(worse):
            worse.append(f"and {more} more")
        lines += ["", *_listed("worse", worse, "none")]
        for change in CHANGES:
            own = [f for f in model.findings if f.change == change]
            lines.append(f"{change}: {', '.join(map(title, own)) or 'none'}")
            lines += [f"  {title(f)}: {f.note}" for f in own if f.note]
        lines.append("")
    lines += [f"WARNING: {warning}" for warning in comparison.warnings]
    return [printable(line) for line in lines]


def _listed(heading: str, items: Sequence[str], otherwise: str) -> list[str]:
    return (
        [f"{heading}:", *(f"  {item}" for item in items)] if items else [f"{heading}: {otherwise}"]
    )
