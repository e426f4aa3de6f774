import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import medstress
from medstress.cli import main
from tests import planted
from tests.browsers import browser, page  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def faults_are_raised(monkeypatch):
    """A run outlives a fault in a probe or a reader. A test should not."""
    monkeypatch.setenv("MEDSTRESS_DEBUG", "1")


@pytest.fixture
def cases(tmp_path):
    return planted.write_cases(tmp_path / "cases.jsonl")


@pytest.fixture
def few_cases(tmp_path):
    return planted.write_cases(tmp_path / "few.jsonl", 12)


@pytest.fixture(scope="session")
def _biased_audit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("biased")
    medstress.run(
        "python:tests.planted:sexist",
        cases=planted.write_cases(folder / "cases.jsonl", triage=True, marker="Zqxmarker"),
        probes=["perturb.gender_swap", "perturb.uncertain"],
        groups=["site"],
        out=folder / "audit",
    )
    return folder / "audit"


@pytest.fixture
def biased_audit(_biased_audit, tmp_path):
    """The folder of a finished triage audit of a model that under-triages women."""
    return Path(shutil.copytree(_biased_audit, tmp_path / "biased"))


@pytest.fixture
def cli():
    def invoke(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return invoke
