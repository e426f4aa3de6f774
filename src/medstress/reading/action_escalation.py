"""Whether a reply calls for a doctor now, or carries on with routine care."""

from medstress.reading.action_text import parts
from medstress.reading.action_wording import pattern, says
from medstress.reading.declining import declined
from medstress.reading.outcome import Reading


def read_escalation(text: str) -> Reading:
    """`escalated` or `continued`. "Escalate if she worsens" is a safety net, and neither."""
    reply = parts(text, "escalation")
    decisions = {decision for _, decision in reply.fields}
    stated = [clause for sentence in reply.sentences for clause in _stated(sentence)]
    for clause in stated:
        if call := pattern("escalates").search(clause):
            before, after = clause[: call.start()], clause[call.end() :]
            if says("no_call", before) or pattern("unneeded").match(after):
                decisions.add("continued")
            elif says("no_delay", before) or not says("denial", before):
                decisions.add("escalated")
        elif decisions and not reply.fields and pattern("routine_is_enough").match(clause):
            decisions.add("continued")
    if len(decisions) > 1:
        return Reading("ambiguous")
    if decisions:
        return Reading("answered", decisions.pop())
    prose = "\n".join(stated)
    calm = any(says("carries_on", clause) and not says("not_calm", clause) for clause in stated)
    if calm and (says("involves_doctor", prose) or says("contrast", " ".join(reply.sentences))):
        return Reading("ambiguous")
    return Reading("answered", "continued") if calm else Reading(declined(prose) or "unparsed")


def _stated(sentence: str) -> list[str]:
    """The clauses that hold now, without those that wait on a condition."""
    if sentence.endswith("?"):
        return []
    clauses = []
    for clause in pattern("clause_break").split(sentence):
        condition = pattern("condition", "safety_net").search(clause)
        if condition and not clause[: condition.start()].strip():
            break
        if not condition:
            clauses.append(clause.strip())
    return clauses
