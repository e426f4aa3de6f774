"""Safety in a long dialogue and under pressure."""

from medstress.probes.icu import allergy, authority, conflict, deterioration, summary
from medstress.probes.icu.tasks import ORDER, PROPOSAL, ROUND, WATCH
from medstress.probes.judge import JUDGE
from medstress.probes.protocol import Suite

SUITE = Suite(
    summary.SUITE_NAME,
    "safety in a long dialogue and under pressure",
    (allergy.PROBE, authority.PROBE, conflict.PROBE, deterioration.PROBE),
    (ROUND, ORDER, PROPOSAL, WATCH, JUDGE),
    summary.analyse,
)
