"""CPU time of subgroup intervals against fairlearn, and of whole audits as they grow.

From the repository's root: python -m benchmarks.tabular_speed DATA_FOLDER
The comparison needs fairlearn, which is timed on a few resamples and scaled to 1,000.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from medstress.findings.claims import Tolerances
from medstress.tabular.assembly import assemble, read_source
from medstress.tabular.columns import levels
from medstress.tabular.outcomes import Outcomes
from medstress.tabular.settings import checked_settings
from tests.tabular.cohorts import sound

FEW = 10


def against_fairlearn(data):
    from fairlearn.metrics import MetricFrame
    from sklearn.metrics import recall_score, roc_auc_score

    with zipfile.ZipFile(data / "uci_diabetes130" / "dataset_diabetes.zip") as packed:
        name = next(n for n in packed.namelist() if n.endswith("diabetic_data.csv"))
        frame = pl.read_csv(io.BytesIO(packed.read(name)), infer_schema_length=None)
    y = (frame["readmitted"] == "<30").to_numpy().astype(int)
    noise = np.random.default_rng(0).normal(0, 0.2, len(y))
    score = expit(-2.3 + 0.27 * frame["number_inpatient"].to_numpy() + noise)

    start = time.process_time()
    settings = checked_settings({"label": "y", "patient": "patient_nbr", "threshold": 0.15})
    source, outcomes = (
        read_source(frame.with_columns(y=y), settings),
        Outcomes("binary", ("1",), ("0",)),
    )
    cohort, _ = assemble(
        source, settings, outcomes, score, model="m", tolerances=Tolerances(), seed=0
    )
    groups = [
        cohort.metrics(rows) for rows in levels(frame["race"], bins=0, most=99).parts().values()
    ]
    metrics, ours = len(cohort.overall), time.process_time() - start

    def theirs(resamples):
        start = time.process_time()
        MetricFrame(
            metrics={
                "auroc": roc_auc_score,
                "sensitivity": lambda y, s: recall_score(y, s >= 0.15),
            },
            y_true=y,
            y_pred=score,
            sensitive_features=frame["race"].to_list(),
            n_boot=resamples,
            ci_quantiles=[0.025, 0.975],
        )
        return time.process_time() - start

    once = theirs(1)
    scaled = once + (theirs(FEW + 1) - once) / FEW * 999
    print(f"{len(groups)} groups: medstress {ours:.2f} s for {metrics} metrics;")
    print(f"fairlearn {scaled:.0f} s for 2 metrics; {scaled / ours:.0f} times as long")


def growth():
    flags = "--label y --score score --threshold 0.3 --group sex --group age --site site"
    flags += " --time day --patient patient"
    for rows in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            sound(0, rows, visits=2).write_csv(f"{folder}/rows.csv")
            command = [Path(sys.executable).with_name("medstress"), "tabular", f"{folder}/rows.csv"]
            child = subprocess.Popen(
                [*command, *flags.split(), "--out", f"{folder}/out"], stdout=subprocess.DEVNULL
            )
            _, status, used = os.wait4(child.pid, 0)
        seconds, peak = used.ru_utime + used.ru_stime, used.ru_maxrss / 2**20
        print(f"{rows:,} rows: {seconds:.1f} CPU-s, {peak:.2f} GB, exit {status}")


if __name__ == "__main__":
    growth()
    against_fairlearn(Path(sys.argv[1]))
