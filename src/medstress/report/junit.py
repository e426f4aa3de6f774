"""Findings as JUnit XML, for a CI server."""

from xml.etree import ElementTree

from medstress.findings.comparison import Comparison
from medstress.findings.gate import Gate, audit_of, unassessed
from medstress.findings.phrasing import capital
from medstress.findings.results import Results
from medstress.report.names import STATUS_WORDS
from medstress.report.text import printable


def render_junit(judged: Results | Comparison, gate: Gate) -> bytes:
    """Only `no_failure_found` passes. What does not trip the gate either shows as skipped."""
    results = audit_of(judged)
    tripped = {f.id for f in (gate if gate.closed else Gate("minor")).tripped_by(judged)}
    root = ElementTree.Element("testsuites", name="medstress")

    def add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {k: printable(v) for k, v in attributes.items()})

    for model in results.models:
        suite = add(root, "testsuite", name=model.name)
        for finding in (f for f in results.findings if f.model == model.name):
            name = finding.probe + (f" [{finding.slice}]" if finding.slice else "")
            case = add(suite, "testcase", classname=model.name, name=name)
            if finding.id in tripped:
                add(case, "failure", type=finding.severity, message=finding.summary)
            elif finding.status != "no_failure_found":
                add(case, "skipped", message=f"{STATUS_WORDS[finding.status]}: {finding.summary}")
        if model.name in unassessed(results):
            case = add(suite, "testcase", classname=model.name, name="something was assessed")
            add(case, "failure", type="not_assessed", message="Nothing was assessed.")
        for doubt in gate.doubts(results, model.name):
            case = add(suite, "testcase", classname=model.name, name="the cleared findings stand")
            add(case, "failure", type="disputed", message=f"{capital(doubt)}.")
        if not results.complete:
            case = add(suite, "testcase", classname=model.name, name="the audit completed")
            add(case, "error", type="incomplete", message="Calls failed or were never made.")
    totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *root):
        element.attrib |= {name: str(len(list(element.iter(tag)))) for name, tag in totals.items()}
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml
