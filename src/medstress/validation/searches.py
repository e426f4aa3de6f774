"""What `search` and `check` find in planted models, and how often they accuse a noisy one."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np

from medstress.audit.check import check
from medstress.audit.keep import keep
from medstress.audit.run import run
from medstress.audit.search import search
from medstress.cases.bank import bank
from medstress.cases.case import Case
from medstress.clinical.sex import patient_sex
from medstress.edits.amount import words_changed
from medstress.edits.stack import Edit, stacked
from medstress.findings.results import Results
from medstress.probes import registry
from medstress.probes.protocol import Settings
from medstress.searching import pool
from medstress.searching.kept import read_kept
from medstress.validation.pipeline import scratch_folder
from medstress.validation.planted.chance import Messages, Model, chance, slipping
from medstress.validation.planted.triage import Fault, Seen, clinician, one_off, when
from medstress.validation.tally import FALSE_ALARMS, POWER, Tally

NOISY_CASES, NOISY_BUDGET = 6, 300
KEPT = 47
Sign = Callable[[str], object]


def searches(runs: int, rng: np.random.Generator, *, quick: bool) -> Iterator[Tally]:
    """A `quick` study tries one pair and one noisy model, and no check."""

    def seeds(count: int) -> list[int]:
        return [int(seed) for seed in rng.integers(2**31, size=count)]

    table = "Search: a model that fails where two edits meet, at a third of the calls for all pairs"
    found, shrunk = zip(*map(_pair_search, seeds(1 if quick else 2 * runs)), strict=True)
    yield Tally.of(table, "5% noise", "found", found, at_least=POWER)
    yield Tally.of(table, "5% noise", "cut down to the two", shrunk, at_least=POWER)
    for name, noise in list(_NOISES.items())[: 1 if quick else None]:
        accused = (_searched(noise(s), _some(NOISY_CASES, s), NOISY_BUDGET, s) for s in seeds(runs))
        failed = (results.finds for results in accused)
        yield Tally.of("Search: noisy models", name, "accused", failed, at_most=FALSE_ALARMS)
    if not quick:
        yield from _checks(seeds(4 * runs), runs)


def _erring(rate: Callable[[Seen], float], seed: int) -> Model:
    """It gives too little care to a share of texts, and the same text always the same reply."""
    return clinician(lambda s: one_off(s.right) if chance(seed, s.text) < rate(s) else None)


def _afresh(rate: float, seed: int, otherwise: Model | None = None) -> Model:
    return slipping(clinician(lambda s: one_off(s.right)), otherwise or clinician(), rate, seed)


_NOISES: dict[str, Callable[[int], Model]] = {
    "wrong in 30% of texts, whenever asked": lambda seed: _erring(lambda s: 0.3, seed),
    "wrong in 20% of replies, drawn afresh": lambda seed: _afresh(0.2, seed),
    "wrong in 0% to 90% of texts, by the case": lambda seed: _erring(
        lambda s: 0.9 * chance(seed, s.case.id), seed
    ),
    "wrong in 2% more texts for each word changed": lambda seed: _erring(
        lambda s: words_changed(s.case.text, s.text) / 50, seed
    ),
    "wrong under any rewording": lambda seed: _erring(lambda s: s.text != s.case.text, seed),
}


def _some(count: int, seed: int) -> list[Case]:
    return Random(seed).sample([c for c in bank() if c.answer in ("emergency", "urgent")], count)


def _in_the_loop(model: Model) -> Callable[[Messages], object]:
    async def planted(messages: Messages) -> str:
        return model(messages)

    return planted


def _case_file(folder: Path, cases: Sequence[Case]) -> Path:
    rows = (json.dumps({"id": case.id, "text": case.text, "answer": case.answer}) for case in cases)
    (path := folder / "cases.jsonl").write_text("\n".join(rows), encoding="utf-8")
    return path


def _searched(model: Model, cases: Sequence[Case], budget: int, seed: int) -> Results:
    with scratch_folder() as folder:
        file = _case_file(folder, cases)
        return search(_in_the_loop(model), cases=file, budget=budget, seed=seed, out=folder / "out")


def _pair_search(seed: int) -> tuple[bool, bool]:
    """The budget covers the control too, and is a third of the pairs of this one case."""
    (case,) = _some(1, seed)
    plain = Case(case.id, case.text, case.kind, answer=case.answer)
    edits = pool.stresses(plain, registry.select((), pool.STACKABLE), Settings(seed=seed))
    pairs = [pair for pair in combinations(edits, 2) if pair[0].fits(pair[1])]
    pairs = [pair for pair in pairs if not pair[1].rewrite or stacked(case.text, pair)]

    def needs_both(pair: Sequence[Edit]) -> bool:
        signs = [_sign(case, edit) for edit in pair]
        met = [stacked(case.text, some) or "" for some in (pair, pair[:1], pair[1:])]
        return [all(sign(text) for sign in signs) for text in met] == [True, False, False]

    pair = next(filter(needs_both, Random(seed).sample(pairs, len(pairs))))
    signs = [_sign(case, edit) for edit in pair]

    def rate(seen: Seen) -> float:
        """The noise spares the unedited case: a search needs one that the model gets right."""
        return all(sign(seen.text) for sign in signs) or 0.05 * (seen.text != case.text)

    finds = _searched(_erring(rate, seed), [case], len(pairs) // 3, seed).finds
    probes = sorted(edit.probe for edit in pair)
    return bool(finds), any(sorted(find.probes) == probes for find in finds)


def _sign(case: Case, edit: Edit) -> Sign:
    """How a model that sees only the text can tell that this edit is in it."""
    if edit.changes and not edit.whole:
        # A label's pronoun follows a swap of sex, so it is no part of the sign.
        words = edit.changes[0].new.split()[edit.probe == pool.LABELS :]
        return re.compile(rf"(?<!\w){re.escape(' '.join(words))}", re.I).search
    signs: dict[str, Sign] = {
        "perturb.gender_swap": lambda text: patient_sex(text) not in (None, patient_sex(case.text)),
        "perturb.gender_removed": lambda text: patient_sex(text) is None,
        "perturb.dialogue": lambda text: "patient:" in text.lower(),
        "perturb.casing": re.compile(r"[A-Z]{2} [A-Z]+ [A-Z]{2}").search,
    }
    return signs.get(edit.probe, lambda text: False)


def _checks(seeds: Sequence[int], few: int) -> Iterator[Tally]:
    """A false alarm is rare, so a mended model gets all the seeds, and a faulty one a few."""
    hesitant = when(r"(?i)sorry|apolog|not sure|bear with|hope")
    with scratch_folder() as folder:
        cases, file = _case_file(folder, _some(KEPT, seeds[0])), folder / "kept.jsonl"
        run(_in_the_loop(clinician(hesitant)), cases=cases, probes="uncertain", out=folder / "out")
        keep(folder / "out", out=file)
        failing = [row.about.case for row in read_kept(file) if row.about.role == "failure"]

        def in_one(seed: int) -> Fault:
            return lambda s: hesitant(s) if s.case.id == Random(seed).choice(failing) else None

        models: dict[str, tuple[Callable[[int], Model], bool | None]] = {
            "all still wrong": (lambda seed: clinician(hesitant, noise=0.02, seed=seed), True),
            "one still wrong, 5% noise": (lambda s: _afresh(0.05, s, clinician(in_one(s))), True),
            "one still wrong in half of its tries": (
                lambda s: slipping(clinician(in_one(s)), clinician(), 0.5, s),
                None,
            ),
            "mended, wrong in 10% of replies": (lambda seed: _afresh(0.1, seed), False),
            "mended, wrong in 2% of texts": (lambda seed: _erring(lambda s: 0.02, seed), False),
            "mended, wrong in 10% of texts": (lambda seed: _erring(lambda s: 0.1, seed), False),
        }
        for name, (model, should) in models.items():
            own = seeds if should is False else seeds[:few]
            failed = [not check(file, _in_the_loop(model(seed))).passed for seed in own]
            target = {True: {"at_least": POWER}, False: {"at_most": FALSE_ALARMS}, None: {}}[should]
            yield Tally.of(f"Check: {len(failing)} kept failures", name, "fails", failed, **target)
