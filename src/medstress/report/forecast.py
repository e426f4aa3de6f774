"""A forecast as plain lines, for the terminal and for the head of the plan file."""

from medstress.findings.forecast import Forecast, ModelForecast
from medstress.findings.phrasing import counted, percent
from medstress.report.text import aligned, printable


def forecast_lines(forecast: Forecast) -> list[str]:
    calls = ("least calls", "likely", "most") if forecast.staged else ("calls a model",)
    rows = [("probe", "applicable cases", "skipped", *calls, "smallest detectable effect")]
    for p in forecast.probes:
        smallest = percent(p.detectable) if p.detectable else "none" if p.tested else ""
        counts = p.cases, p.skipped, *(p.least_calls, p.likely_calls, p.calls)[-len(calls) :]
        rows.append((p.probe, *(f"{count:,}" for count in counts), smallest))
    lines = [f"{counted(forecast.cases, 'case')} from {forecast.data}", "", *aligned(rows), ""]
    for m in forecast.models:
        cost = "not known (add --price)" if m.cost is None else f"about {m.cost:,.2f}"
        lines.append(m.name + ("" if m.role == "subject" else f" ({m.role})"))
        if staged := m.least_calls < m.calls:
            likely = "" if m.likely_cost is None else f", at a cost of about {m.likely_cost:,.2f}"
            lines.append(
                f"  At least {m.least_calls:,} calls, and likely {m.likely_calls:,}{likely}"
            )
        lines += [
            f"  {'At most ' * staged}{counted(m.calls, 'call')}, about {m.prompt_tokens:,} input "
            f"and {m.reply_tokens:,} output tokens. Cost: {cost}",
            f"  Case text goes to: {_destination(m)}",
        ]
        if m.role == "reader":
            lines.append(
                "  That is about the most: a call for each reply in prose, each check of free text "
                "or of a rewrite, and its exams."
            )
    lines += [
        "",
        "The effect is the share of cases that a defect turns wrong, found 9 times in 10, if 10%",
        "of replies are wrong by chance. Preflight, retries, retests of critical events and hidden",
        "reasoning add calls and tokens. Dialogues can end early, and each follow-up question",
        "that the product asks adds a call.",
    ]
    if forecast.staged:
        lines.append("The likely calls are for a sound model with 5% of replies wrong by chance.")
    return [printable(line) for line in lines]


def _destination(model: ModelForecast) -> str:
    unknown = ["wherever its Python code sends it, which medstress cannot know"] * model.own_code
    return ", ".join([*model.hosts, *unknown]) or "no host, as it runs inside medstress"
