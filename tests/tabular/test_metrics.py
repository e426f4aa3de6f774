import numpy as np
import polars as pl
import pytest
from scipy.special import logit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from medstress.stats.prediction import decisions, ranking
from medstress.stats.resampling import Bootstrap
from tests.tabular.cohorts import changed, failures, measure, sound


def assert_matches(results, expected):
    for name, value in expected.items():
        assert measure(results, name).value == pytest.approx(value, abs=1e-9), name


@pytest.mark.parametrize("digits", [1, 12])
def test_binary_metrics_match_scikit_learn_with_and_without_ties(audit, digits):
    frame = sound(0, 900).with_columns(pl.col("score").round(digits).clip(0.01, 0.99))
    y, score = frame["y"].to_numpy(), frame["score"].to_numpy()
    alert = score >= 0.3
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-14)
    assert_matches(
        audit(frame),
        {
            "auroc": metrics.roc_auc_score(y, score),
            "auprc": metrics.average_precision_score(y, score),
            "brier": metrics.brier_score_loss(y, score),
            "sensitivity": metrics.recall_score(y, alert),
            "specificity": metrics.recall_score(y, alert, pos_label=0),
            "ppv": metrics.precision_score(y, alert),
            "npv": metrics.precision_score(y, alert, pos_label=0),
            "calibration_slope": fit.fit(logit(score)[:, None], y).coef_[0, 0],
            "alerts_per_100": 100 * alert.mean(),
            "net_benefit": np.mean(alert * y) - np.mean(alert * (1 - y)) * 0.3 / 0.7,
        },
    )


def test_multiclass_metrics_match_and_a_weak_group_fails(audit):
    rng = np.random.default_rng(0)
    shares = softmax(2 * rng.normal(size=(2000, 3)), axis=1)
    truth = (shares.cumsum(1) < rng.random((2000, 1))).sum(1)
    scanner = rng.choice(["new", "old"], 2000, p=[0.8, 0.2])
    truth = np.where(scanner == "old", rng.integers(3, size=2000), truth)
    names, guess = np.array(["copd", "edema", "flu"]), shares.argmax(1)
    table = {"y": names[truth], "scanner": scanner} | {
        f"p_{n}": shares[:, k] for k, n in enumerate(names)
    }
    results = audit(table, score=["p_flu", "p_copd", "p_edema"], groups="scanner", threshold=None)
    assert_matches(
        results,
        {
            "accuracy": metrics.accuracy_score(truth, guess),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
            "macro_f1": metrics.f1_score(truth, guess, average="macro"),
            "log_loss": metrics.log_loss(truth, shares),
            "auroc": metrics.roc_auc_score(truth, shares, multi_class="ovr"),
        },
    )
    assert set(failures(results, "tabular.subgroups")) == {"scanner=old"}


def test_regression_metrics_match_and_a_biased_group_fails(audit):
    frame = sound(0, 2000).with_columns(score=pl.col("glucose"))
    frame = frame.with_columns(y=pl.col("glucose") + np.random.default_rng(5).normal(0, 10, 2000))
    frame = changed(frame, "score", pl.col("site") == "C", pl.col("score") + 15)
    results, y, guess = audit(frame, site="site", threshold=None), frame["y"], frame["score"]
    assert_matches(
        results,
        {
            "mae": metrics.mean_absolute_error(y, guess),
            "rmse": metrics.root_mean_squared_error(y, guess),
            "r2": metrics.r2_score(y, guess),
        },
    )
    assert set(failures(results, "tabular.sites")) == {"site=C"}


def test_copying_each_patients_row_does_not_narrow_the_intervals(audit):
    once = sound(0, 400)
    alone = audit(once, resamples=1000)
    copied = audit(pl.concat([once] * 6), patient="patient", resamples=1000)
    for name in ("auroc", "sensitivity", "brier", "calibration_slope"):
        a, b = measure(alone, name), measure(copied, name)
        assert b.high - b.low == pytest.approx(a.high - a.low, rel=0.15), name


def test_intervals_cover_with_repeated_patients():
    def estimates(seed, rows, visits):
        frame = sound(seed, rows, visits=visits)
        patient = frame["patient"].rank("dense").to_numpy().astype(np.intp) - 1
        boot = Bootstrap.of(patient, 200, np.random.default_rng(seed))
        ill, score = frame["y"].to_numpy() == 1, frame["score"].to_numpy()
        return ranking(ill, score, boot) | decisions(ill, score >= 0.3, boot)

    truth = estimates(999, 300_000, 1)
    runs = [estimates(seed, 600, 4) for seed in range(200)]
    assert np.mean([e.low <= truth[k].value <= e.high for r in runs for k, e in r.items()]) >= 0.93
