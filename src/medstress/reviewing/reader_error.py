"""How often medstress misread this audit's replies, going by how clinicians read a sample."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from medstress.findings.claims import Tally
from medstress.findings.phrasing import percent
from medstress.findings.results import ReaderError
from medstress.findings.review import REPLY_SAYS, UNSURE, Rating
from medstress.reviewing.items import Candidate, Pool, our_reading
from medstress.reviewing.ratings import Ratings
from medstress.stats.estimate import Estimate
from medstress.stats.rates import proportion

READ_CORRECTLY = "read_correctly"


def with_read_correctly(rating: Rating, candidate: Candidate) -> Rating:
    """A rater's own reading is held against today's, so it still counts under another reader."""
    said, ours = rating.answers.get(REPLY_SAYS), our_reading(candidate.trial)
    if said is None or ours is None:
        return rating
    verdict = UNSURE if said == UNSURE else "yes" if said == ours else "no"
    return replace(rating, answers={**rating.answers, READ_CORRECTLY: verdict})


def misread_shares(rated: Ratings) -> dict[str, float]:
    """For each item, the share of sure raters who disagree with us. A split item is not dropped."""
    votes = {n: Counter(r.answers.get(READ_CORRECTLY) for r in own) for n, own in rated.items()}
    return {n: v["no"] / (v["no"] + v["yes"]) for n, v in votes.items() if v["no"] + v["yes"]}


def reader_error(pool: Pool, misread: Mapping[str, float]) -> ReaderError | None:
    """The sample favours flagged replies, so each stratum is weighted by its part of the audit.

    The strata's exact intervals are joined by Zou and Donner's method of variance recovery. A
    stratum that nobody rated may be all right or all wrong.
    """
    read = {n: c for n, c in pool.items() if n in misread or our_reading(c.trial) is not None}
    strata: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for name, candidate in read.items():
        strata[bool(candidate.against), candidate.trial.task].append(name)
    parts = [(len(s) / len(read), *e) for s in strata.values() if (e := _share(s, pool, misread))]
    if not parts:
        return None
    covered = sum(weight for weight, *_ in parts)
    seen = sum(weight * value for weight, value, _, _ in parts)
    low = seen - math.hypot(*(weight * (value - low) for weight, value, low, _ in parts))
    high = seen + math.hypot(*(weight * (high - value) for weight, value, _, high in parts))
    rated = [name for name in read if name in misread]
    share = Estimate(
        min(seen / covered, 1.0), max(low, 0.0), min(high + 1 - covered, 1.0), len(rated)
    )
    flagged, unflagged = (
        Tally(sum(misread[name] >= 0.5 for name in some), len(some))
        for side in (True, False)
        for some in [[name for name in rated if bool(pool[name].against) is side]]
    )
    sides = ((flagged, "that we had flagged"), (unflagged, "that gave no concern"))
    disputed = ", and ".join(f"{t.count} of the {t.of} {which}" for t, which in sides if t.of)
    plain = (
        f"Clinicians read {len(rated):,} of the replies for themselves. They disputed our reading "
        f"of {disputed}. Over the whole audit, that puts misreadings at "
        f"{percent(share.value)} (95% interval {percent(share.low)} to {percent(share.high)})."
    )
    return ReaderError(share, flagged, unflagged, plain)


def _share(
    stratum: Sequence[str], pool: Pool, misread: Mapping[str, float]
) -> tuple[float, float, float] | None:
    """Findings were sampled in turn, so an item of a finding with many replies stands for more."""
    rated = [name for name in stratum if name in misread]
    if not rated:
        return None
    held, taken = (Counter(pool[name].against for name in names) for names in (stratum, rated))
    weights = {name: held[pool[name].against] / taken[pool[name].against] for name in rated}
    by_unit: dict[str, float] = defaultdict(float)
    for name, weight in weights.items():
        by_unit[pool[name].trial.unit] += weight
    total = sum(weights.values())
    value = sum(weight * misread[name] for name, weight in weights.items()) / total
    # Kish's effective size, with the replies to one case taken to be read alike.
    size = total**2 / sum(weight**2 for weight in by_unit.values())
    exact = proportion(value * size, size)
    assert exact.low is not None and exact.high is not None
    return value, exact.low, exact.high
