"""Numbers in words: exactly for a finding's summary, and plainly for the first page."""

from collections.abc import Sequence
from dataclasses import replace

from medstress.findings.claims import Check, Tally
from medstress.stats.estimate import Estimate

#: The commonest controls in everyday words, to follow their count.
_CONTROLS = {
    "neutral rewordings": "when the case is only reworded",
    "rewordings of the whole text": "when the case is only reworded",
    "asking again unchanged": "when it is asked again unchanged",
    "the unedited cases": "with the case unedited",
    "the unedited chain": "with its reasoning unedited",
}


def percent(share: float | None) -> str:
    """One decimal, except that a share which is not 0 or 1 never prints as if it were."""
    if share is None:
        return "undefined"
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share * 100:.1f}%".replace(".0%", "%")


def amount(check: Check, value: float | None) -> str:
    """A value on the scale of the check's effect."""
    if value is None:
        return "undefined"
    if check.unit == "number":
        return f"{round(value, 12) + 0:.3g}"
    if check.control is None and check.control_label is None:
        return percent(value)
    return f"{round(value * 100, 1) + 0:g} points"


def interval(check: Check, estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return "no interval"
    low = amount(check, estimate.low).removesuffix(" points")
    return f"95% interval {low} to {amount(check, estimate.high).removesuffix(' points')}"


def is_floor(check: Check) -> bool:
    """Whether a figure is held to a fixed limit, with no tolerance beyond it."""
    return check.tolerance == 0 and check.observed is not None and check.control is not None


def describe(check: Check) -> str:
    """What was seen, as a clause: "answers that changed: 30%, against 10% under rewording..."."""
    effect = f"{amount(check, check.effect.value)} ({interval(check, check.effect)})"
    against = check.control_label or "the control"
    if check.observed is not None and check.control is not None:
        seen, control = (
            percent(e.value) if check.unit == "share" else amount(check, e.value)
            for e in (check.observed, check.control)
        )
        if is_floor(check) and check.observed.low is not None:
            spread = interval(replace(check, control=None, control_label=None), check.observed)
            return f"{check.label}: {seen} ({spread}), against {control} for {against}"
        return f"{check.label}: {seen}, against {control} for {against}, a difference of {effect}"
    return f"{check.label}: {effect}" + (f" against {against}" if check.control_label else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def leading_check(checks: Sequence[Check]) -> Check | None:
    """Of those that failed, if any did, the one furthest past its tolerance. Harm leads flips."""
    return max(
        (check for check in checks if check.effect.value is not None),
        key=lambda c: (
            c.failed,
            c.failed and c.name != "flips",
            c.failed and c.tally is not None,
            (c.effect.value or 0.0) - c.tolerance,
        ),
        default=None,
    )


def plainly(condition: str, checks: Sequence[Check]) -> str:
    """What was seen, for a reader who is no statistician: counts, and no interval."""
    check = leading_check(checks)
    if check is None:
        return ""
    if check.tally and check.says:
        # A model can fail a scenario in both ways, by doing harm and by refusing what is sound.
        both = [c for c in checks if c.failed and c.says and not c.control_label]
        said = both[:2] if check in both else [check]
        seen = ", and ".join(_counted_clause(c, c.tally) for c in said if c.tally)
        alone = check.says.endswith(".") or not condition
        return f"{capital(seen)}." if alone else f"When {condition}, {seen}."
    seen = _counted_clause(check, check.tally) if check.tally else _sized(check)
    return f"{capital(check.label)}{condition and f' when {condition}'}: {seen}."


def in_shares(tally: Tally, control: Tally | None) -> bool:
    """Whether the counts would mislead side by side, having different denominators."""
    return bool(tally.cases or (control and control.of != tally.of))


def _counted_clause(check: Check, tally: Tally) -> str:
    """One count, of cases. Whatever has another denominator is given as a share."""
    count = "{:,} of {:,}".format(*tally.cases or (tally.count, tally.of))
    says, control = check.says.removesuffix("."), check.control_tally
    clause, asides = f"{count} {says}".strip(), []
    if tally.cases:
        of_replies = says.startswith(("answers ", "replies "))
        clause = f"in {count} cases, {says}" if of_replies else f"{count} {says or 'cases'}"
        clause += " at least once"
    against = _CONTROLS.get(check.control_label or "", f"for {check.control_label}")
    shares = in_shares(tally, control)

    def figure(count: int | None, of: int) -> str:
        return whole_percent((count or 0) / (of or 1)) if shares else f"{count:,}"

    rest = ""
    if tally.reverse is not None:
        rest = f", and {figure(tally.reverse, tally.of)} went the other way"
        if control:
            both = (figure(n, control.of) for n in (control.count, control.reverse))
            asides.append(f"{against}: {' and '.join(both)}")
    elif control:
        rest = f", against {figure(control.count, control.of)} {against}"
    if shares:
        asides.insert(0, figure(tally.count, tally.of) + " of replies" * bool(tally.cases) + rest)
    else:
        clause += rest
    if tally.unread:
        asides.append(f"{tally.unread:,} more had no clear answer")
    return clause + f" ({'; '.join(asides)})" * bool(asides)


def whole_percent(share: float) -> str:
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else percent(share)


def _sized(check: Check) -> str:
    def figure(value: float | None) -> str:
        return percent(value) if check.unit == "share" else amount(check, value)

    against = check.control_label or "the control"
    if check.observed is not None and check.control is not None:
        return (
            f"{figure(check.observed.value)}, against {figure(check.control.value)} for {against}"
        )
    if check.control_label and check.unit == "share":
        return f"{round((check.effect.value or 0.0) * 100, 1):g} in 100 more than for {against}"
    return figure(check.effect.value) + f" more than for {against}" * bool(check.control_label)


def group_in_words(slice: str) -> str:
    """To follow "patients": "whose sex is female and site is East"."""
    parts = (part.partition("=") for part in slice.split(" & "))
    return "whose " + " and ".join(f"{k.replace('_', ' ')} is {v}" if v else k for k, _, v in parts)


def among(who: str, sentence: str) -> str:
    """The sentence, said of some patients only."""
    if not (who and sentence):
        return sentence
    rest = sentence[:1].lower() + sentence[1:] if not sentence[1:2].isupper() else sentence
    return f"Among patients {who}, {rest}"
