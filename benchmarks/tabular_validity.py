"""False alarms, power and interval coverage of the tabular audit, in simulation.

From the repository's root: python -m benchmarks.tabular_validity [alarms|power|coverage] [RUNS]
"""

import sys
from collections import Counter

import numpy as np
import polars as pl

from medstress.findings.claims import Tolerances
from medstress.findings.status import settle
from medstress.tabular.assembly import assemble, read_source
from medstress.tabular.listing import Listings
from medstress.tabular.outcomes import Outcomes
from medstress.tabular.settings import checked_settings
from medstress.tabular.suite import analyse
from tests.tabular.cohorts import EVERYTHING, changed, scrambled, sound


def cohort_of(frame, seed, resamples=100):
    settings = checked_settings(EVERYTHING | {"resamples": resamples})
    source, outcomes = read_source(frame, settings), Outcomes("binary", ("1",), ("0",))
    options = {"model": "m", "tolerances": Tolerances(), "seed": seed}
    return assemble(source, settings, outcomes, frame["score"].to_numpy(), **options)[0]


def failed(frame, seed):
    cohort = cohort_of(frame, seed)
    return [f for f in settle(analyse(cohort, Listings(cohort)).claims) if f.status == "fail"]


def alarms(runs):
    kinds = {
        "600 rows": {"rows": 600},
        "4,000 rows": {},
        "4,000 rows, 4 a patient": {"visits": 4},
        "4,000 rows, rare outcome": {"base": -4.5},
    }
    for name, options in kinds.items():
        raised = [failed(sound(seed, **options), seed) for seed in range(runs)]
        probes = Counter(f.probe for found in raised for f in found)
        print(f"{name}: {sum(map(bool, raised))} of {runs} audits raise a finding {dict(probes)}")


def power(runs):
    late, weak = pl.col("day") >= 240, (pl.col("device") == "q") & (pl.col("ward") == "east")
    faults = {
        "weak slice": (lambda f: scrambled(f, weak), "tabular.slices", "device=q & ward=east"),
        "drift": (lambda f: scrambled(f, late), "tabular.drift", None),
        "unit change": (
            lambda f: changed(f, "glucose", late, pl.col("glucose") / 18),
            "tabular.drift",
            "input=glucose",
        ),
    }
    for name, (plant, *wanted) in faults.items():
        found = [failed(plant(sound(seed)), seed) for seed in range(runs)]
        hits = sum(any([f.probe, f.slice] == wanted for f in each) for each in found)
        print(f"{name}: found, and named exactly, in {hits} of {runs}")


def coverage(runs):
    truth = cohort_of(sound(10**6, 2_000_000), 0).overall
    for rows, visits in ((200, 1), (1000, 1), (1000, 5)):
        covered = Counter()
        for seed in range(runs):
            for name, e in cohort_of(sound(seed, rows, visits=visits), seed, 200).overall.items():
                covered[name] += e.low is not None and e.low <= truth[name].value <= e.high
        shares = {name: round(100 * count / runs, 1) for name, count in covered.items()}
        print(f"{rows} rows, {visits} a patient: mean {np.mean(list(shares.values())):.1f}", shares)


if __name__ == "__main__":
    part, runs = sys.argv[1], int(sys.argv[2])
    {"alarms": alarms, "power": power, "coverage": coverage}[part](runs)
