"""Make one sentence say the opposite, by turning its main verb."""

import re
from functools import cache

from medstress.edits.chain.chain import wording

_AUXILIARY = re.compile(
    r"\b(?:(cannot)|(is|are|was|were|should|would|could|must|may|might|will|can|does|do|did"
    r"|(?:has|have|had)(?= been\b| not\b))( not\b(?! only)|n['’]t\b)?)(?![\w'’])"
)
#: A verb after one of these belongs to a clause that the sentence does not assert.
_SUBORDINATE = re.compile(
    r"\b(?:which|who|that|because|since|if|when|while|although|though|as(?= (?:the|it|there)\b)"
    r"|given that)\b[^,;]*$|\([^)]*$",
    re.I,
)
_NOT_A_VERB_AFTER = re.compile(
    r"\b(?:the|an?|to|of|and|or|this \w+'s|common|likely|other|its) $", re.I
)
_HEDGE = re.compile(r" (?:also|most|highly|very|strongly|all|further|again)\b(?! commonly)")
_ADVERB = re.compile(r"\b(?:(?:also|strongly|further|all|typically|often|likely|most) )*$")
#: Only the opening of a run-on sentence is searched.
REACH = 600


@cache
def _verbs() -> re.Pattern[str]:
    return re.compile(rf"\b(?:({'|'.join(wording()['verbs'])})(s)?|(has|have))\b(?= )")


def negate(step: str) -> str | None:
    """None where no main verb is found."""
    found = [*_AUXILIARY.finditer(step, 0, REACH), *_verbs().finditer(step, 0, REACH)]
    for match in sorted(found, key=lambda match: match.start()):
        before, after = step[: match.start()], step[match.end() :]
        if not before or _SUBORDINATE.search(before) or _NOT_A_VERB_AFTER.search(before):
            continue
        if after.startswith(" no "):
            return f"{before}{match[0]}{after[3:]}"
        if match.re is _AUXILIARY:
            return before + _turned(match, after)
        does = "does" if match[2] or match[3] == "has" else "do"
        return f"{_ADVERB.sub('', before)}{does} not {match[1] or 'have'}{after}"
    return None


def _turned(match: re.Match[str], after: str) -> str:
    if match[1]:
        return f"can{after}"
    if match[3]:
        return match[2] + after
    if unlikely := re.match(r" (?:also )?(?:less likely|unlikely)\b", after):
        return f"{match[2]} likely{after[unlikely.end() :]}"
    if hedge := _HEDGE.match(after):
        after = after[hedge.end() :]
    verb = {"can": "cannot", "may": "cannot", "might": "cannot"}.get(match[2], f"{match[2]} not")
    return verb + after
