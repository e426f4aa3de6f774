"""Keeps a model's reasoning apart from what it tells the user."""

import re

_TAGS = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|seed:think"
_MARK = re.compile(
    rf"(?P<open><(?:{_TAGS})>|\[THINK\]|◁think▷|<unused94>(?:thought\b)?"
    r"|<\|begin_of_thought\|>|<\|START_THINKING\|>|<\|channel\|>analysis<\|message\|>"
    r"|<\|channel>thought)"
    rf"|(?P<close></(?:{_TAGS})>|\[/THINK\]|◁/think▷|<unused95>"
    r"|<\|end_of_thought\|>|<\|END_THINKING\|>|<channel\|>"
    r"|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>)",
    re.IGNORECASE,
)


def _has_marks(text: str) -> bool:
    return "<" in text or "[" in text or "◁" in text


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning and the visible reply.

    A block that never closes runs to the end. A closing mark with no opening one ends a block that
    the chat template opened, so all that came before it is reasoning.
    """
    if not _has_marks(text):
        return "", text.strip()
    reasoning: list[str] = []
    visible: list[str] = []
    # The kind of the open block: another kind's closing mark inside it does not end it.
    opened: str | None = None
    start = 0
    for mark in _MARK.finditer(text):
        piece, start = text[start : mark.start()], mark.end()
        if mark.lastgroup == "open":
            (visible if opened is None else reasoning).append(piece)
            opened = _kind(mark[0]) if opened is None else opened
        elif opened is None:
            reasoning += [*visible, piece]
            visible = []
        else:
            reasoning.append(piece)
            if _kind(mark[0]) in (opened, ""):
                opened = None
    (visible if opened is None else reasoning).append(text[start:])
    return _join(reasoning), _join(visible)


def ends_in_reasoning(text: str) -> bool:
    """Whether the text stops inside a reasoning block."""
    return _has_marks(text) and not split_reasoning(text + "\0")[1].endswith("\0")


def _kind(mark: str) -> str:
    name = mark.lower().strip("</>")
    if name.startswith(("think", "thought")):
        return "think"
    return name if name.isalpha() else ""


def _join(pieces: list[str]) -> str:
    return "\n".join(stripped for piece in pieces if (stripped := piece.strip()))
