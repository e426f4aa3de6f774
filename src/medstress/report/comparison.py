"""A comparison of two audits, as a page and as lines for the terminal."""

from medstress.findings.comparison import CHANGES, Comparison, ModelComparison
from medstress.report.html import environment
from medstress.report.text import aligned, printable

MEANINGS = {
    "new": "Fails now, and was not shown to fail before.",
    "persisting": "Fails in both audits.",
    "unresolved": "Failed before. It is not shown now, but neither is it ruled out.",
    "fixed": "Failed before, and is now ruled out.",
}


def difference_rows(model: ModelComparison) -> list[tuple[str, ...]]:
    """The header, then a row for each difference."""

    def figure(value: float | None, form: str = ".3f") -> str:
        return "" if value is None else format(value, form)

    header: list[tuple[str, ...]] = [
        ("probe and measure", "old", "new", "difference", "95% interval", "n")
    ]
    return header + [
        (
            f"{d.probe} {d.metric}",
            figure(d.old),
            figure(d.new),
            figure(d.value, "+.3f"),
            "" if d.low is None else f"{figure(d.low, '+.3f')} to {figure(d.high, '+.3f')}",
            f"{d.n:,}",
        )
        for d in model.differences
    ]


def render_comparison(comparison: Comparison) -> str:
    page = environment().get_template("comparison.html")
    return page.render(c=comparison, meanings=MEANINGS, difference_rows=difference_rows)


def comparison_lines(comparison: Comparison) -> list[str]:
    lines = []
    for model in comparison.models:
        lines += [f"{model.old} (old) against {model.new} (new)", ""]
        if model.differences:
            lines += [*aligned(difference_rows(model)), ""]
        for change in CHANGES:
            own = [f for f in model.findings if f.change == change]
            listed = ", ".join(f.probe + (f" [{f.slice}]" if f.slice else "") for f in own)
            lines.append(f"{change}: {listed or 'none'}")
        lines.append("")
    lines += [f"WARNING: {warning}" for warning in comparison.warnings]
    return [printable(line) for line in lines]
