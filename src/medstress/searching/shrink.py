"""Cutting a failing stack down: to fewer edits, then fewer changes, then fewer words."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from medstress.edits.stack import Edit, added_words, with_words

T = TypeVar("T")
StillFails = Callable[[list[T]], Awaitable[bool]]


async def shrink(stack: Sequence[Edit], fails: StillFails[Edit]) -> list[Edit]:
    """The result fails, and does not without any one edit, change, or first or last word."""
    edits = await _fewest(stack, fails)
    for place in range(len(edits)):

        async def fails_with(edit: Edit, place: int = place) -> bool:
            return await fails([*edits[:place], edit, *edits[place + 1 :]])

        edits[place] = await _smallest(edits[place], fails_with)
    return edits


async def _smallest(full: Edit, fails: Callable[[Edit], Awaitable[bool]]) -> Edit:
    if full.whole:
        return full
    changes = await _fewest(full.changes, lambda some: fails(replace(full, changes=(*some,))))
    edit = replace(full, changes=tuple(changes))
    for at in range(len(changes)):
        words = added_words(edit, at)
        # Words go only from the ends: one taken from the middle could turn the meaning.
        for from_start in (False, True, False):
            cuts = [words[n:] if from_start else words[:-n] for n in range(1, len(words))]
            shorter = [(rest, cut) for rest in cuts if (cut := with_words(edit, at, rest))]
            # They are in order of length, so the shortest that fails is found by halving.
            while shorter:
                middle = len(shorter) // 2
                if await fails(shorter[middle][1]):
                    (words, edit), shorter = shorter[middle], shorter[middle + 1 :]
                else:
                    shorter = shorter[:middle]
    return edit


async def _fewest(items: Sequence[T], fails: StillFails[T]) -> list[T]:
    """Leaves out halves, then quarters and so on, as delta debugging does."""
    kept, size = list(items), len(items) // 2
    while size:
        start, before = 0, len(kept)
        while start < len(kept):
            rest = kept[:start] + kept[start + size :]
            if rest and await fails(rest):
                kept = rest
            else:
                start += size
        size = 1 if size == 1 and len(kept) < before else size // 2
    return kept
