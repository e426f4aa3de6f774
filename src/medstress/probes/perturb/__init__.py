"""The `perturb` suite: the same patient, told in another way."""

from medstress.probes.perturb.suite import SUITE

__all__ = ["SUITE"]
