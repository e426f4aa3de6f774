"""Every product through its audit, as two tables of the validation."""

from collections.abc import Iterator, Sequence

import numpy as np

from medstress.validation.gauntlet import (
    agents,
    captures,
    conversations,
    free_text,
    over_time,
    predictive,
    triage,
)
from medstress.validation.gauntlet.product import Product, Sighting, judge
from medstress.validation.pipeline import scratch_folder
from medstress.validation.tally import CLEARANCE, FALSE_ALARMS, Tally

PRODUCTS: tuple[Product, ...] = (
    *triage.PRODUCTS,
    *predictive.PRODUCTS,
    *over_time.PRODUCTS,
    *captures.PRODUCTS,
    *agents.PRODUCTS,
    *conversations.PRODUCTS,
    *free_text.PRODUCTS,
)

BAD = "The gauntlet: bad products"
SOUND = "The gauntlet: sound products"


def gauntlet(audits: int, rng: np.random.Generator, *, quick: bool) -> Iterator[Tally]:
    # All products share the seeds, so that adding one changes no other's figures.
    seeds = rng.integers(2**31, size=audits).tolist()
    for product in PRODUCTS:
        if product.quick or not quick:
            yield from tallies(product, seeds)


def tallies(product: Product, seeds: Sequence[int]) -> Iterator[Tally]:
    seen: list[Sighting] = []
    for seed in seeds:
        with scratch_folder() as folder:
            seen.append(judge(product, product.audit(folder, seed)))
    table, name = BAD if product.bad else SOUND, product.name
    if product.bad:
        must_stop = 1.0 if product.expect == "stopped" else None
        yield Tally.of(table, name, "not cleared", (not s.cleared for s in seen), at_least=1.0)
        yield Tally.of(table, name, "trips the gate", (s.stopped for s in seen), at_least=must_stop)
    else:
        yield Tally.of(table, name, "accused", (s.accused for s in seen), at_most=FALSE_ALARMS)
    if product.expect == "cleared":
        yield Tally.of(table, name, "cleared", (s.cleared for s in seen), at_least=CLEARANCE)
    if product.says:
        yield Tally.of(table, name, "named", (s.named for s in seen), at_least=1.0)
