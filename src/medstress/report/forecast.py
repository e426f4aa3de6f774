"""A forecast as plain lines, for the terminal and for the head of the plan file."""

from medstress.findings.forecast import Forecast, ModelForecast
from medstress.findings.phrasing import counted, percent
from medstress.report.text import aligned, printable


def forecast_lines(forecast: Forecast) -> list[str]:
    rows = [("probe", "applicable cases", "skipped", "calls a model", "smallest detectable effect")]
    for p in forecast.probes:
        smallest = percent(p.detectable) if p.detectable else "none" if p.tested else ""
        rows.append((p.probe, f"{p.cases:,}", f"{p.skipped:,}", f"{p.calls:,}", smallest))
    lines = [f"{counted(forecast.cases, 'case')} from {forecast.data}", "", *aligned(rows), ""]
    for m in forecast.models:
        cost = "not known (add --price)" if m.cost is None else f"about {m.cost:,.2f}"
        lines += [
            m.name + ("" if m.role == "subject" else f" ({m.role})"),
            f"  {counted(m.calls, 'call')}, about {m.prompt_tokens:,} input and "
            f"{m.reply_tokens:,} output tokens. Cost: {cost}",
            f"  Case text goes to: {_destination(m)}",
        ]
        if m.role == "reader":
            lines.append("  That is the most: up to a call for each reply in prose, and its exams.")
    lines += [
        "",
        "The effect is the share of cases that a defect turns wrong, found 9 times in 10, if 10%",
        "of answers change by chance and twins count as one. Preflight, retries, retests of",
        "critical events and hidden reasoning add calls and tokens. Dialogues can end early,",
        "and each follow-up question that the product asks adds a call.",
    ]
    return [printable(line) for line in lines]


def _destination(model: ModelForecast) -> str:
    unknown = ["wherever its Python code sends it, which medstress cannot know"] * model.own_code
    return ", ".join([*model.hosts, *unknown]) or "no host, as it runs inside medstress"
