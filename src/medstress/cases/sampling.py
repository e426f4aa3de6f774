"""Which cases a limited audit takes, and in what order any audit takes them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from random import Random

from medstress.cases.case import Case


def sample(cases: Sequence[Case], limit: int | None, seed: int) -> list[list[Case]]:
    """Units of twins in a seeded order, holding at most `limit` cases but at least one unit.

    A limited sample is spread over urgencies and strata. Multiple-choice cases are drawn at
    random, since their letters mean nothing.
    """
    by_unit: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        by_unit[case.unit].append(case)
    units = [by_unit[name] for name in sorted(by_unit)]
    Random(f"sample {seed}").shuffle(units)
    if limit is None or limit >= len(cases):
        return units
    kinds: dict[tuple[tuple[str, ...], ...], list[list[Case]]] = defaultdict(list)
    for unit in reversed(units):
        kinds[tuple(_strata(case) for case in unit)].append(unit)
    order = {id(unit): place for place, unit in enumerate(units)}
    taken: list[list[Case]] = []
    seen: Counter[str] = Counter()
    room = limit
    while fitting := [kind for kind, left in kinds.items() if left and len(kind) <= room]:
        kind = min(
            fitting,
            key=lambda k: (sum(seen[s] for c in k for s in c) / len(k), order[id(kinds[k][-1])]),
        )
        taken.append(kinds[kind].pop())
        seen.update(stratum for case in kind for stratum in case)
        room -= len(kind)
    return taken or units[:1]


def half_emergencies(
    cases: Sequence[Case], limit: int, seed: int, is_emergency: Callable[[Case], bool]
) -> list[list[Case]]:
    """The sample that says most about missed emergencies: half are such, and none are twins."""
    units = sample(cases, None, seed)
    grave = [next(filter(is_emergency, unit)) for unit in units if any(map(is_emergency, unit))]
    grave = grave[: (limit + 1) // 2]
    rng, taken = Random(f"twin {seed}"), {case.unit for case in grave}
    milder = [
        rng.choice(twins)
        for unit in units
        if unit[0].unit not in taken and (twins := [c for c in unit if not is_emergency(c)])
    ]
    rest = sample(milder, limit - len(grave), seed) if limit > len(grave) else []
    return sample([*grave, *(case for (case,) in rest)], None, seed)


def _strata(case: Case) -> tuple[str, ...]:
    answer = "" if case.kind == "choice" else case.answer
    return f"answer {answer}", f"stratum {case.meta.get('stratum')}"
