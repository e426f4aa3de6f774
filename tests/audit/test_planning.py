import pytest

import medstress
from medstress.planning.plan_file import read_plan
from tests import planted
from tests.planted import THREE_PROBES, finding

SOUND = "python:tests.planted:sound"


def test_the_forecast_counts_the_calls_that_the_run_then_makes(few_cases, tmp_path):
    path = tmp_path / "plans" / "plan.toml"
    forecast = medstress.plan(SOUND, cases=few_cases, suites="perturb", out=path)
    results = medstress.run(plan=path, out=tmp_path / "out")
    assert forecast.models[0].calls == results.provenance.counts["finished calls"]
    assert {p.probe: p.cases for p in forecast.probes} == {a.probe: a.cases for a in results.arms}


def test_it_names_hosts_and_cost_without_calling_or_storing_a_password(cli, few_cases, tmp_path):
    spec = "openai:med@http://user:hunter2@127.0.0.1:9/v1"
    done = cli(
        "plan", "--model", spec, "--cases", few_cases, "--price", "1000,0", "--out", tmp_path
    )
    assert done.exit_code == 0
    assert "Case text goes to: 127.0.0.1" in done.output
    assert "Cost: about" in done.output
    assert "hunter2" not in done.output + (tmp_path / "plan.toml").read_text()


@pytest.mark.parametrize("name", ["triage", "decision-support", "summarisation", "risk-score"])
def test_each_template_writes_a_plan_that_reads_back(name, tmp_path):
    models = () if name == "risk-score" else SOUND
    medstress.plan(models, template=name, limit=2, out=tmp_path)
    plan = read_plan(tmp_path / "plan.toml")
    assert plan.intended_use
    assert set(plan.documentation) >= {"external_validation", "monitoring"}


def test_the_run_follows_an_edited_plan(cases, tmp_path):
    use = 'Says "go" \\ or\nstay'
    model = "python:tests.planted:sexist"
    medstress.plan(model, cases=cases, probes=THREE_PROBES[0], intended_use=use, out=tmp_path)
    path = tmp_path / "plan.toml"
    text = (
        path.read_text().replace("harm = 0.05", "harm = 0.9").replace("flips = 0.1", "flips = 0.9")
    )
    path.write_text(
        "\ufeff" + text.replace('monitoring = ""', 'monitoring = "SOP 7"'), newline="\r\n"
    )
    results = medstress.run(plan=path, out=tmp_path / "out")
    assert finding(results, THREE_PROBES[0]).status == "no_failure_found"
    assert results.purpose.intended_use == use
    page = (tmp_path / "out" / "report.html").read_text()
    assert "SOP 7" in page
    assert "external validation" in page.partition("Ask the supplier for")[2][:200]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("limt = 4", "limt: there is no such setting"),
        ("[tolerances]\nharms = 0.1", "harms: there is no such setting"),
        ("[tolerances]\nharm = 5", "share between 0 and 1"),
        ("format = 2", "newer version"),
        ("limit = ", "not valid TOML"),
        ('probes = ["perturb.gender_swop"]', "Did you mean perturb.gender_swap"),
        ('[critical]\nemergency = ["home"]', "'home' is not one of the answers"),
    ],
)
def test_a_faulty_plan_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "plan.toml").write_text(text)
    with pytest.raises(medstress.InputError, match=cause):
        medstress.run(planted.sound, plan=tmp_path / "plan.toml", out=tmp_path / "out")


def test_a_plan_is_never_overwritten_unasked(few_cases, tmp_path):
    medstress.plan(SOUND, cases=few_cases, limit=2, out=tmp_path)
    with pytest.raises(medstress.InputError, match="holds another plan"):
        medstress.plan(SOUND, cases=few_cases, limit=3, out=tmp_path)


def test_a_restricted_plan_is_frozen(few_cases, tmp_path):
    medstress.plan(SOUND, cases=few_cases, probes=THREE_PROBES, access="restricted", out=tmp_path)
    plan = tmp_path / "plan.toml"
    assert read_plan(plan).offline
    with pytest.raises(medstress.InputError, match=r"frozen.*limit"):
        medstress.run(plan=plan, limit=2, out=tmp_path / "out")
    assert medstress.run(plan=plan, concurrency=2, out=tmp_path / "out").access == "restricted"


def test_an_empty_plan_is_not_taken_for_the_default_audit(cli, tmp_path):
    (tmp_path / "empty.toml").write_text("")
    result = cli("run", "--plan", tmp_path / "empty.toml", "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert "holds no settings" in result.output


def test_a_plan_can_require_that_every_finding_is_cleared(cli, few_cases, tmp_path):
    flags = "--model", "python:tests.planted:sound", "--cases", few_cases, "--probe", "casing"
    for name, gate, status in (("open", (), 0), ("strict", ("--require-clear",), 1)):
        cli("plan", *flags, *gate, "--out", tmp_path / name)
        done = cli("run", "--plan", tmp_path / name / "plan.toml", "--out", tmp_path / "audit")
        assert done.exit_code == status, done.output
