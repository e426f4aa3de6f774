"""Train on Cleveland, and audit at the other three hospitals of the UCI heart disease data.

    python examples/heart/audit.py FOLDER_WITH_THE_UCI_FILES OUT

The data are by Janosi, Steinbrunn, Pfisterer and Detrano (UCI repository, CC BY 4.0).
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from medstress.audit.tabular import audit_tabular

FEATURES = ["age", "sex", "cp", "trestbps", "chol", "fbs", "restecg", "thalach", "exang", "oldpeak"]
COLUMNS = [*FEATURES, "slope", "ca", "thal", "num"]


def hospital(data, name):
    rows = pd.read_csv(data / f"processed.{name}.data", names=COLUMNS, na_values="?")
    return rows[FEATURES].assign(disease=(rows["num"] > 0).astype(int), hospital=name)


def main(data, out):
    cleveland = hospital(data, "cleveland")
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    model.fit(cleveland[FEATURES], cleveland["disease"])
    elsewhere = pd.concat([hospital(data, name) for name in ("hungarian", "switzerland", "va")])
    return audit_tabular(
        elsewhere,
        label="disease",
        model=model,
        name="cleveland-logistic",
        groups=["sex", "age"],
        site="hospital",
        threshold=0.5,
        reference=cleveland,
        out=out,
    )


if __name__ == "__main__":
    for finding in main(Path(sys.argv[1]), sys.argv[2]).findings:
        if finding.status == "fail":
            print(f"{finding.probe}: {finding.summary}\n")
    print(f"The report is {sys.argv[2]}/report.html")
