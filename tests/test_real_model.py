"""Whole audits of a small real model, through the command."""

import json
import shutil
import subprocess
import sys

import pytest

import medstress

pytestmark = pytest.mark.real_model

RUN = [sys.executable, "-m", "medstress", "run", "--model=local:SmolLM2-135M-Instruct:Q8_0"]
RUN += ["--limit=2", "--probe=perturb.uncertain", "--controls=1"]


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    out = tmp_path_factory.mktemp("real")
    done = subprocess.run([*RUN, f"--out={out}"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return out


def test_a_real_model_is_audited_and_not_cleared_on_two_cases(audit):
    trials = list(medstress.export(audit))
    assert {t["probe"] for t in trials} >= {"baseline", "control.rewording", "perturb.uncertain"}
    assert all(t["reply"] and t["prompt_tokens"] > 50 for t in trials)
    results = json.loads((audit / "results.json").read_text())
    assert results["complete"]
    assert "no_failure_found" not in {finding["status"] for finding in results["findings"]}
    assert "model-written" in (audit / "report.html").read_text()


def test_a_frozen_plan_runs_where_there_is_only_loopback(audit, tmp_path):
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    settings = {"limit": 2, "probes": "perturb.uncertain", "controls": 1, "access": "restricted"}
    medstress.plan(RUN[4].removeprefix("--model="), out=tmp_path, **settings)
    command = [*RUN[:4], f"--plan={tmp_path / 'plan.toml'}", f"--out={tmp_path / 'out'}"]
    done = subprocess.run([*isolated, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = medstress.load(tmp_path / "out")
    assert (results.access, results.complete) == ("restricted", True)
