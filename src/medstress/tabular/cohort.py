"""What is under audit: outcomes, predictions, patients and the columns around them.

A row is one prediction or, for scores repeated through a stay, one stay.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import special

from medstress.findings.accept import Accept
from medstress.findings.claims import Measure, Tolerances
from medstress.stats import prediction
from medstress.stats.censoring import Censoring
from medstress.stats.estimate import Estimate
from medstress.stats.resampling import Bootstrap, Floats, Ints, Mask
from medstress.tabular.columns import is_identifier
from medstress.tabular.outcomes import Outcomes
from medstress.tabular.settings import TabularSettings
from medstress.tabular.stays import Stays


@dataclass(frozen=True)
class Cohort:
    model: str
    settings: TabularSettings
    tolerances: Tolerances
    seed: int
    frame: pl.DataFrame
    #: Each row's number in the file.
    row: Ints
    outcomes: Outcomes
    #: 0 or 1, the index of a class, or a quantity.
    outcome: Floats
    #: A risk, a quantity, the index of a class, or a row of probabilities for each class.
    score: Floats
    #: Patients are numbered from 0.
    patient: Ints
    threshold: float
    #: The columns that the model reads, where it can be called.
    features: tuple[str, ...] = ()
    #: The plan's floors, with their classes resolved.
    accept: Accept = Accept()  # noqa: RUF009
    #: For yes or no, how many rows with the outcome were left out for having no prediction.
    unscored_ill: int = 0
    #: Where rows are stays, their alerts. `score` is then the highest in each stay's window.
    stays: Stays | None = None
    #: For stays, the columns that change within them. The frame holds their first values.
    changing: tuple[str, ...] = ()
    #: Where `outcome` is that at a horizon, who was lost before it. They have 0, and no weight.
    censoring: Censoring | None = None
    #: The old rule's score: for each row or, for stays, each row of their stream.
    rival: Floats | None = None

    def __len__(self) -> int:
        return len(self.row)

    def among(self, keep: Mask) -> "Cohort":
        return replace(
            self,
            frame=self.frame.filter(keep),
            row=self.row[keep],
            outcome=self.outcome[keep],
            score=self.score[keep],
            patient=np.unique(self.patient[keep], return_inverse=True)[1],
            stays=self.stays and self.stays.take(keep),
            censoring=self.censoring and self.censoring.take(keep),
            rival=self.rival if self.stays or self.rival is None else self.rival[keep],
        )

    def at(self, threshold: float) -> "Cohort":
        stays = self.stays and replace(self.stays, threshold=threshold)
        return replace(self, threshold=threshold, stays=stays)

    @property
    def predictions(self) -> Floats:
        """The scores as they were given, which is as `rescored` takes them."""
        return self.stays.score if self.stays else self.score

    def rescored(self, score: Floats) -> "Cohort":
        """The same patients under another score. `score` is NaN for those who have none."""
        if not self.stays:
            return replace(self, score=score)
        peaks = self.stays.stream.peaks(score)[self.stays.kept]
        return replace(self, score=peaks, stays=replace(self.stays, score=score))

    @property
    def unit(self) -> str:
        return "stay" if self.stays else "row"

    @property
    def rows_are(self) -> str:
        """What a committee would call the rows."""
        return "records" if self.stays or self.bootstrap.repeated else "patients"

    def weights(self, rows: Ints | None = None) -> Floats:
        """How many patients each of these rows stands for, among these rows."""
        rows = np.arange(len(self)) if rows is None else rows
        return self.censoring.take(rows).weights() if self.censoring else np.ones(len(rows))

    def seen(self, rows: Ints | None = None) -> Bootstrap:
        """The resamples for any figure that rests on the outcomes of these rows."""
        boot = self.bootstrap if rows is None else self.bootstrap.take(rows)
        return replace(boot, stands_for=self.weights(rows)) if self.censoring else boot

    @property
    def binary(self) -> bool:
        return self.outcomes.task == "binary"

    @cached_property
    def ill(self) -> Mask:
        return np.asarray(self.outcome == 1)

    @cached_property
    def is_risk(self) -> bool:
        """Whether the scores can be read as probabilities."""
        within = self.binary and self.score.min() >= 0 and self.score.max() <= 1
        return bool(within and not self.stays and np.any((self.score > 0) & (self.score < 1)))

    @property
    def acting_risk(self) -> float | None:
        """The risk at which one would act, which weighs a false alert against a true one."""
        stated = self.threshold if self.is_risk and 0 < self.threshold < 1 else None
        return self.settings.act_at_risk or stated

    @cached_property
    def scale(self) -> Floats:
        """The scores on a scale on which the log-odds of the outcome run about straight."""
        if self.is_risk:
            return prediction.log_odds(np.clip(self.score, 1e-4, 1 - 1e-4))
        ranks = pl.Series(self.score).rank().to_numpy()
        return np.asarray(special.ndtri(ranks / (len(self) + 1)))

    @cached_property
    def decision(self) -> Floats:
        return self.stays.decision if self.stays else self.decide(self.score)

    def decide(self, score: Floats) -> Floats:
        """Alert or not, the class, or the quantity itself."""
        if score.ndim == 2:
            return np.asarray(score.argmax(1), float)
        return prediction.reaches(score, self.threshold).astype(float) if self.binary else score

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([abs(self.seed), *purpose.encode()])

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap.of(self.patient, self.settings.resamples, self.rng("bootstrap"))

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that describe patients."""
        s = self.settings
        roles = {s.label, s.time, s.patient, s.high_consequence, *s.score, *s.ignore}
        roles |= {*s.file_columns, s.onset, s.stay, s.follow_up, s.against}
        return [
            column.name
            for column in self.frame.iter_columns()
            if column.name not in roles
            and (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean))
            and (column.name == s.site or not is_identifier(column))
        ]

    def metrics(self, rows: Ints | None = None) -> dict[str, Estimate]:
        rows = np.arange(len(self)) if rows is None else rows
        boot, score = self.seen(rows), self.score[rows]
        if self.outcomes.task == "regression":
            return prediction.regression(self.outcome[rows], score, boot)
        if self.outcomes.task == "multiclass":
            truth, guess = self.outcome[rows].astype(np.intp), self.decision[rows].astype(np.intp)
            found = prediction.multiclass(truth, guess, len(self.outcomes.classes), boot)
            if score.ndim == 2:
                found |= prediction.class_probabilities(truth, score, boot)
            return found
        ill, alert = self.ill[rows], self.decision[rows] == 1
        found = prediction.ranking(ill, score, boot) | prediction.decisions(ill, alert, boot)
        if self.is_risk:
            found |= prediction.calibration(ill, score, boot)
        if self.acting_risk:
            found["net_benefit"] = prediction.net_benefit(ill, alert, self.acting_risk, boot)
        if self.stays:
            del found["auprc"], found["accuracy"]
            found |= self.stays.metrics(rows, boot)
        return found

    def class_sensitivities(self, rows: Ints) -> dict[str, Estimate]:
        """For several classes, each under the name "sensitivity for CLASS"."""
        names = self.outcomes.classes if self.outcomes.task == "multiclass" else ()
        rate, said, real = self.bootstrap.take(rows).rate, self.decision[rows], self.outcome[rows]
        return {
            f"sensitivity for {name}": rate(said == k, real == k) for k, name in enumerate(names)
        }

    @cached_property
    def overall(self) -> dict[str, Estimate]:
        return self.metrics()

    @property
    def headline(self) -> Sequence[str]:
        """The metrics that charts show."""
        return {
            "binary": ("auroc", "sensitivity"),
            "multiclass": ("accuracy",),
            "regression": ("mae",),
        }[self.outcomes.task]

    def measures(
        self, probe: str, metrics: dict[str, Estimate], slice: str | None = None
    ) -> list[Measure]:
        return [Measure.of(self.model, probe, self.named(m), e, slice) for m, e in metrics.items()]

    def named(self, metric: str) -> str:
        """The name under which a figure is published."""
        if self.stays and metric == "sensitivity":
            return "encounter_sensitivity"
        return "observed_risk" if self.censoring and metric == "prevalence" else metric
