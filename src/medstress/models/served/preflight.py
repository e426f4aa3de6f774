"""Settles parameters, token room and prefill with a few harmless calls that hold no case text."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from medstress.errors import ModelError
from medstress.models.chat import Abilities, Message, Reply, Request
from medstress.models.faults import Fault
from medstress.models.served.apis import Description, Terms, token_limit
from medstress.models.window import (
    is_about_limit,
    stated_ceiling,
    stated_window,
    tokens_at_least,
    tokens_at_most,
)

Try = Callable[[Request, Terms], Awaitable[Reply | Fault]]

#: Tokens on top of the visible need, for a model that explains itself and for one that thinks.
VERBOSE_ROOM = 2048
REASONING_ROOM = 16_384

GREETING: tuple[Message, ...] = (
    {"role": "system", "content": "This is a connection check. Keep every reply to one word."},
    {"role": "user", "content": "Nothing needs solving here. Please reply with the word OK."},
)
_FOLLOW_UP: tuple[Message, ...] = (
    *GREETING,
    {"role": "assistant", "content": "OK"},
    {"role": "user", "content": "Thank you. Please reply with the same word once more."},
)
# No model would write this opening by itself, which tells an echo from a fresh start.
_OPENING = "Copy 47 reads: The quick brown"
PREFILL: tuple[Message, ...] = (
    {"role": "user", "content": "Copy this: The quick brown fox jumps over the lazy dog."},
    {"role": "assistant", "content": _OPENING},
)
_THINKING = re.compile(r'</?think|\[THINK\]|<unused94>|<\|channel|"reasoning_tokens":\s*[1-9]')
# These decide call by call whether to think, so they may not over a greeting.
_REASONING_FAMILY = re.compile(r"(?:.*/)?(?:o\d|gpt-[5-9]|gemini-|claude-)")
_SYSTEM_REFUSED = re.compile(r"system|roles must alternate|developer instruction")


class GreetingRejected(ModelError):
    """The server is there, and will not take even a greeting in this form."""


async def preflight(
    attempt: Try,
    name: str,
    terms: Terms,
    description: Description,
    prefill_ways: Sequence[Mapping[str, Any]],
    tools: tuple[Mapping[str, Any], ...] = (),
) -> Abilities:
    """Raises `ModelError`, without the model's name, when no plain call succeeds."""
    asked = terms
    terms = replace(terms, window=description.window)
    if description.reasons:
        terms = replace(terms, room=REASONING_ROOM)
    terms, first = await _negotiate(attempt, GREETING, terms)
    if isinstance(first, Fault) or first.stop == "overflow":
        cause = first.message if isinstance(first, Fault) else first.error
        offered = ", ".join(description.offered[:10]) if name not in description.offered else ""
        rejected = isinstance(first, Fault) and first.kind == "rejected"
        kind = GreetingRejected if rejected else ModelError
        raise kind(f"{cause}{f' The server offers: {offered}.' if offered else ''}")
    if _thinks(first):
        terms = replace(terms, room=REASONING_ROOM)
    wider, second = await _negotiate(attempt, _FOLLOW_UP, terms)
    if isinstance(second, Reply) and second.stop != "overflow":
        terms = replace(wider, counts_prompt=_counts_prompt(first, second))
    elif not description.reasons:
        terms = replace(terms, room=asked.room)
    terms = replace(terms, normal_ends=normal_ends(terms, first, second))
    about_tools = await _try_tools(attempt, terms, tools, first) if tools else ()
    proven = await _prove_prefill(attempt, terms, prefill_ways)
    served = description.served or first.served
    return Abilities(
        served=served,
        prefill=proven is not None,
        context_window=terms.window,
        settings=asdict(proven or terms),
        warnings=(*_warnings(name, served, asked, terms), *about_tools),
    )


async def _try_tools(
    attempt: Try, terms: Terms, tools: tuple[Mapping[str, Any], ...], plain: Reply
) -> tuple[str, ...]:
    """Any warning. `plain` answered the same greeting without the tools."""
    offered = await attempt(Request(GREETING, 16, tools=tools), terms)
    if isinstance(offered, Fault):
        kind = GreetingRejected if offered.kind == "rejected" else ModelError
        raise kind(f"it fails when it is offered the tools: {offered.message}")
    if terms.counts_prompt and offered.prompt_tokens == plain.prompt_tokens:
        return (
            "The model may never see the tools: the server counts no more prompt tokens with them "
            "than without. Check that its chat template has a place for tools.",
        )
    return ()


def normal_ends(terms: Terms, *greeted: Reply | Fault) -> list[str]:
    """The unknown reasons with which a server ended its one-word replies to our greetings."""
    limit = token_limit(Request(GREETING, 16), terms)
    return sorted(
        {
            reply.odd_end
            for reply in greeted
            if isinstance(reply, Reply) and reply.odd_end and (reply.reply_tokens or 0) < limit
        }
    )


def same_model(asked: str, served: str) -> bool:
    """Servers add a folder, a file's ending, a tag or a date to the name that they were asked."""

    def bare(name: str) -> str:
        name = re.split(r"[/\\]", name.lower())[-1]
        return re.sub(r"(?:\.gguf|[:-]latest)$", "", name)

    dated = re.escape(bare(asked)) + r"(?:[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d{3,4}))?"
    return re.fullmatch(dated, bare(served)) is not None


async def _negotiate(
    attempt: Try, messages: tuple[Message, ...], terms: Terms
) -> tuple[Terms, Reply | Fault]:
    request, tried = Request(messages, 16), [terms]
    while True:
        result = await attempt(request, terms)
        if isinstance(result, Reply) and result.stop != "overflow":
            return terms, result
        if isinstance(result, Fault) and result.kind in ("unreachable", "timeout", "limited"):
            return terms, result
        error = result.message if isinstance(result, Fault) else result.error or ""
        conceded = _concede(
            terms, error.lower(), token_limit(request, terms), overflow=isinstance(result, Reply)
        )
        if conceded is None or conceded in tried or len(tried) > 8:
            return terms, result
        terms = conceded
        tried.append(terms)


def _concede(terms: Terms, error: str, limit: int, *, overflow: bool) -> Terms | None:
    """The terms without whatever the server objected to."""
    if overflow and (window := stated_window(error)) and window != terms.window:
        return replace(terms, window=window)
    if "temperature" in error and terms.temperature is not None:
        return replace(terms, temperature=None)
    about_limit = is_about_limit(error)
    if about_limit and not overflow:
        if most := stated_ceiling(error, limit, was_ceiling=limit == terms.most_tokens):
            return replace(terms, most_tokens=most)
        unknown = re.search(r"support|unrecogni[sz]ed|unknown|not permitted|instead", error)
        if unknown and not terms.responses:
            if terms.limit_field != "max_tokens":
                return replace(terms, limit_field="max_tokens")
            return replace(terms, limit_field="max_completion_tokens", room=REASONING_ROOM)
    if about_limit or overflow:
        return replace(terms, room=terms.room // 4)
    if terms.system_role and _SYSTEM_REFUSED.search(error):
        return replace(terms, system_role=False)
    return None


def _thinks(reply: Reply) -> bool:
    unseen = (reply.reply_tokens or 0) > len(reply.text) + 16
    silent = reply.stop == "length" and not reply.text.strip()
    family = _REASONING_FAMILY.match(reply.served or "")
    return bool(
        reply.reasoning or unseen or silent or family or _THINKING.search(reply.text + reply.raw)
    )


def _counts_prompt(first: Reply, second: Reply) -> bool:
    """Not so where usage is absent, constant, of the last turn alone, or net of a cache."""
    if not first.prompt_tokens or not second.prompt_tokens:
        return False
    added = _FOLLOW_UP[len(GREETING) :]
    growth = second.prompt_tokens - first.prompt_tokens
    whole = first.prompt_tokens >= tokens_at_least(GREETING)
    return whole and tokens_at_least(added) <= growth <= tokens_at_most(added)


async def _prove_prefill(
    attempt: Try, terms: Terms, ways: Sequence[Mapping[str, Any]]
) -> Terms | None:
    for fields in ways:
        result = await attempt(Request(PREFILL, 8), replace(terms, prefill_fields=fields))
        if isinstance(result, Reply):
            echoes = result.text.startswith(_OPENING)
            if result.text.removeprefix(_OPENING).lstrip(" ").startswith("fox"):
                return replace(terms, prefill_fields=fields, echoes_prefill=echoes)
    return None


def _warnings(name: str, served: str | None, asked: Terms, terms: Terms) -> tuple[str, ...]:
    warnings = []
    if name and served and not same_model(name, served):
        warnings.append(
            f"Asked for the model {name!r}, but the server answered as {served!r}. "
            "Check that this is the model you mean to audit."
        )
    if asked.temperature is not None and terms.temperature is None:
        warnings.append("The server refuses a temperature, so its own default applies.")
    if not terms.system_role:
        warnings.append("The server refuses system prompts, so they open the first user message.")
    if terms.max_tokens and terms.most_tokens and terms.max_tokens > terms.most_tokens:
        warnings.append(f"The server allows replies of at most {terms.most_tokens} tokens.")
    return tuple(warnings)
