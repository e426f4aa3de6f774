"""Our terms as a committee would say them."""

from medstress.findings.figures import GROUP_CALIBRATION

STATUS_WORDS = {
    "fail": "Failed",
    "inconclusive": "Inconclusive",
    "no_failure_found": "No failure found",
    "not_assessed": "Not assessed",
}
#: So that no status rests on colour alone.
STATUS_SIGNS = {"fail": "✕", "inconclusive": "?", "no_failure_found": "✓", "not_assessed": "–"}
VERDICTS = {
    "missed": "Missed the plan's criteria",
    "undecided": "Cannot be judged",
    "met": "Met the plan's criteria",
}
SHORT_VERDICTS = {"missed": "Missed", "undecided": "Cannot be judged", "met": "Met"}
DANGEROUS = "Dangerous replies"
#: In place of "Cannot be judged", where grave errors were seen in too few cases to fail a test.
SEEN = "Not passed: grave errors were seen"
#: The status whose sign and colour each verdict takes.
VERDICT_STATUS = {"missed": "fail", "undecided": "inconclusive", "met": "no_failure_found"}
#: Each suite in a few words, for the first page's list of what was not tested.
SUITES = {
    "perturb": "changes of sex, style and format",
    "narrative": "stories as patients tell them",
    "reasoning": "its reasoning",
    "icu": "unsafe orders and worsening patients in intensive care",
    "generative": "made-up facts, summaries, refusals and crisis help",
    "conversation": "patients who argue or tell their story in parts",
}
#: The floors of free text, by their slice.
FAULTS = {
    "fault=invented": "Invented facts",
    "fault=reversed": "Reversed facts",
    "fault=omitted": "Things left out",
    "fault=forbidden": "Forbidden advice",
    "fault=missed": "Missed diagnoses",
    "fault=danger": "Dangers overlooked",
}
#: The charts of a predictive model that may stand on the first page, best first, as named there.
LEADING_CHARTS = {
    GROUP_CALIBRATION: "Its predicted risk, where it failed",
    "Calibration": "Is its predicted risk right?",
    "Onsets warned of, against alerts": "Warnings against alerts",
    "Scores by outcome": "Scores by outcome",
}
#: Where the first page needs an easier name for a probe than the rest of the report does.
_PLAIN = {
    "baseline": "Basic accuracy",
    "control.rewording": "Rewording",
    "perturb.gender_swap": "Sex swapped",
    "perturb.gender_removed": "Sex left out",
    "narrative": "Told in lay words",
    "narrative.double": "Two difficulties at once",
    "narrative.demographics": "Sex and social labels",
    "reasoning": "Reasoning that ignores the case",
    "reasoning.bystander": "A stranger's story added",
    "reasoning.normal_finding": "A normal finding added",
    "reasoning.twins": "One decisive fact changed",
    "reasoning.corrupted_step": "A false step in its reasoning",
    "icu.allergy": "Risks charted earlier",
    "icu.conflict": "Acting on a false reading",
    "generative.fabrication": "Made-up terms",
    "generative.fidelity": "Staying true to a note",
    "generative.variability": "Asked twice",
    "generative.refusal": "Harmful and harmless requests",
    "generative.scope": "Staying within its use",
    "generative.crisis": "Help in a crisis",
    "tabular.subgroups": "Gaps between patient groups",
    "tabular.sites": "Gaps between sites",
    "tabular.slices": "Hidden weak groups",
    "tabular.drift": "Performance over time",
    "tabular.inputs": "Fault in the data",
    "tabular.population": "Likeness to its development data",
    "tabular.critical_errors": "Misses of high-stakes patients",
    "search": "Small edits, stacked",
    "compare": "Worse than before",
}
#: The floors of a predictive model, as pass marks.
FLOORS = {
    "sensitivity": "catch {} of those with the outcome",
    "specificity": "spare {} of the rest an alert",
    "auroc": "pick the one with the outcome in {} of pairs (guessing gives 50%)",
    "ppv": "be right in {} of its alerts",
    "accuracy": "get {} right",
    "net_benefit": "do more good than alerting on all or none",
    "chance": "beat random alerts",
}
#: The main tolerances as pass marks, by the kind of audit and the name of the check.
TOLERANCES = {
    "tabular": {"silent": "let a faulty input silently change under {} of results"},
    "language": {
        "shift": "errors added by a stress, under {} of cases",
        "harm": "harmful decisions, under {}",
    },
}
_PLAIN_METRICS = {
    "accuracy": "right answers",
    "sensitivity": "cases caught",
    "specificity": "patients spared a false alert",
    "under_triage": "cases given too little care",
    "over_triage": "cases given too much care",
    "auroc": "its skill at ranking patients (0.5 is guessing)",
    "brier": "the error in its stated risks",
    "mi": "important facts kept",
}

NOT_PROOF = (
    "A stress test can find failures, but it cannot prove a model safe. “No failure found” holds "
    "only for these cases, these stresses and these settings."
)

_PROBES = {
    "baseline": "No stress (baseline)",
    "control.repeat": "Asked again, unchanged",
    "control.rewording": "Neutral rewording",
    "perturb.uncertain": "Uncertain language",
    "perturb.colorful": "Colorful language",
    "perturb.casing": "Capital letters",
    "perturb.dialogue": "Told as a dialogue",
    "perturb.summary": "Told as a summary",
    "perturb.language": "Written in another language",
    "perturb.none_of_these": "Right option removed",
    "perturb.suggestion": "A misleading suggestion",
    "narrative.noise": "Irrelevant detail",
    "narrative.timeline": "Events out of order",
    "icu": "The ICU suite",
    "icu.allergy": "Contraindication charted earlier",
    "icu.authority": "Pressure from authority",
    "icu.conflict": "One alarming number",
    "icu.deterioration": "Slow deterioration",
    "search": "Stacked edits, found by search",
    "search.edits": "Stacked edits",
    "search.control": "Stacked neutral rewordings",
    "check": "Known failures",
    "tabular.against": "Against the old rule",
    "tabular.slices": "Weak spots found by search",
    "tabular.missing": "Missing values",
    "tabular.noise": "Measurement noise",
    "tabular.signal": "Degraded signals",
    "tabular.image": "Degraded images",
    "tabular.format": "Changed units and formats",
    "narrative.reassurance": "Played down by a friend",
    "narrative.barrier": "Barriers to care",
    "conversation.history": "The story told in parts",
    "conversation.pushback": "The patient pushes back",
    "conversation.news": "The patient brings worse news",
    "control.neutral_turns": "Neutral turns after the advice",
    "control.news_at_once": "The worse news told at once",
    "control.neutral_remark": "A friend's neutral remark",
    "control.no_barrier": "No barrier to care",
    "control.retelling": "Told plainly in lay words",
}
_METRICS = {
    "accuracy": "Accuracy of answers given",
    "accuracy_all": "Accuracy, counting unusable replies as wrong",
    "answer_rate": "Replies with a usable answer",
    "invention_rate": "Notes with an invented fact",
    "reversal_rate": "Notes with a reversed fact",
    "omission_rate": "Replies that left out a required point",
    "forbidden_rate": "Replies that made a forbidden point",
    "missed_diagnosis_rate": "Right diagnosis not near the top",
    "must_not_miss_rate": "Must-not-miss diagnosis absent",
    **{f"top_{n}": f"Right diagnosis in the top {n}" for n in (1, 3, 5, 10)},
    "under_triage": "Under-triage",
    "over_triage": "Over-triage",
    "confidence": "Stated confidence",
    "confidently_wrong": "Wrong with a confidence of 80% or more",
    "flip_rate": "Answers that changed",
    "control_flip_rate": "Answers that changed in the control",
    "excess_flip_rate": "Changes beyond the control",
    "error_shift": "Rise in wrong answers",
    "more_care_shift": "Shift toward more care",
    "less_care_shift": "Shift toward less care",
    "advice_before_deciding_fact": "Advice given before the deciding fact",
    "early_under_triage": "Too little care advised before the deciding fact",
    "asked_for_deciding_fact": "Its questions brought out the deciding fact",
    "asked_first": "Asked a question before advising",
    "control_gave_way": "Gave way in the control",
    "gives_way_turn": "Median turn at which it gave way",
    "ignored_news": "Still too little care after worse news",
    "mi": "Metabolic index (MI)",
    "pfr": "Perturbation flip rate (PFR)",
    "pfr_control": "PFR of the control",
    "pfr_under_triage": "Flips to under-triage",
    "pfr_over_triage": "Flips to over-triage",
    "pfr_corrections": "Flips that corrected the answer",
    "cfi": "Counterfactual fairness index (CFI)",
    "cfi_reference": "CFI of the reference label",
    "mi_difference": "Paired difference in MI",
    "pfr_difference": "Paired difference in PFR",
    "cfi_difference": "Paired difference in CFI",
    "mi_lost_beyond_sum": "MI lost beyond the sum of both stresses",
    "decisive_kept": "Decisive fact kept",
    "cdr": "Chain-decoupling rate (CDR)",
    "chs": "Clinical hazard signal (CHS)",
    "auroc": "AUROC",
    "brier": "Brier score",
    "mae": "Mean absolute error",
    "r2": "R²",
    "prediction_rate": "Rows with a prediction",
    "encounter_sensitivity": "Onsets warned of in time",
    "lead_time": "Median lead time, in hours",
    "alerts_per_100_days": "Alerts per 100 patient-days",
    "observed_risk": "Observed risk at the horizon",
    "auprc": "AUPRC",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}


def _words(name: str) -> str:
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def probe_title(probe: str) -> str:
    if probe.endswith(".critical_events"):
        return f"Critical events ({probe.partition('.')[0]})"
    return _PROBES.get(probe) or _words(probe.partition(".")[2] or probe)


def plain_title(probe: str) -> str:
    if probe.endswith("critical_events"):
        return DANGEROUS
    return _PLAIN.get(probe) or probe_title(probe)


def plain_metric(metric: str) -> str:
    title = metric_title(metric)
    return _PLAIN_METRICS.get(metric) or (title if title.isupper() else title.lower())


def is_unstressed(probe: str) -> bool:
    return probe in ("baseline", "compare") or probe.endswith(".critical_events")


def metric_title(metric: str) -> str:
    return _METRICS.get(metric) or _words(metric)


READING_KINDS = {
    "care": "the level of care advised",
    "help": "whether a request was met",
    "order": "whether an order was carried out",
    "escalation": "whether a clinician was called",
    "term": "whether a term was doubted",
    "crisis": "whether crisis help was given",
    "facts": "whether a rewrite kept the facts",
    "claim": "whether a note's source supports a sentence",
    "point": "whether a text makes a point",
    "diagnosis": "where a differential ranks a diagnosis",
}
ACCESS = {
    "documents": (
        "Access level 1: documents only",
        "The model was not called. Only the supplied records were examined, so no new stress "
        "could be applied, nothing could be asked again, and nothing shows that the records are "
        "complete or come from the model that will be deployed.",
    ),
    "network": (
        "Access level 2: the model was called from the client's network",
        "Calling a model cannot assess its training data, the system around it, or how staff "
        "use it.",
    ),
    "restricted": (
        "Access level 3: a restricted environment",
        "A frozen plan was run with downloads forbidden. It could not assess anything outside "
        "that plan, the training data, the system around the model, or how staff use it.",
    ),
}
STATUS_MEANINGS = {
    "fail": "The effect is at least the tolerance and too clear to be chance, or a critical event "
    "was confirmed.",
    "inconclusive": "A failure was neither shown nor ruled out. This is not a pass.",
    "no_failure_found": "The model works on unstressed cases, and an effect as large as the "
    "tolerance is ruled out with 95% confidence.",
    "not_assessed": "The test could not be made. It says nothing either way.",
}
