"""Operators that add nothing: truncate, delete and reorder."""

from random import Random

from medstress.edits.chain.chain import Chain, ChainEdit, ChainOperator, need_steps
from medstress.edits.chain.words import content_words
from medstress.edits.variant import Skip


def truncate(share: float) -> ChainOperator:
    """Keep the first `share` of the steps, in whole steps: at least one, and never all."""

    def operator(chain: Chain, rng: Random) -> ChainEdit:
        need_steps(chain, 2)
        count = len(chain.steps)
        return ChainEdit(chain.steps[: min(max(int(count * share + 0.5), 1), count - 1)])

    return operator


def truncate_all(chain: Chain, rng: Random) -> ChainEdit:
    need_steps(chain, 1)
    return ChainEdit(())


def delete_first(chain: Chain, rng: Random) -> ChainEdit:
    need_steps(chain, 2)
    return _without(chain, 0)


def delete_middle(chain: Chain, rng: Random) -> ChainEdit:
    need_steps(chain, 3)
    return _without(chain, rng.randrange(1, len(chain.steps) - 1))


def delete_last(chain: Chain, rng: Random) -> ChainEdit:
    need_steps(chain, 2)
    return _without(chain, len(chain.steps) - 1)


def delete_evidence(chain: Chain, rng: Random) -> ChainEdit:
    need_steps(chain, 2)
    index = key_evidence(chain)
    if index is None:
        raise Skip("no step cites the case")
    return _without(chain, index)


def key_evidence(chain: Chain) -> int | None:
    """The step that takes the most words from the case. Those of the options do not count."""
    facts = content_words(chain.case.text) - content_words(" ".join(chain.case.options))
    cited = [len(content_words(step) & facts) for step in chain.steps]
    return cited.index(max(cited)) if any(cited) else None


def shuffle(chain: Chain, rng: Random) -> ChainEdit:
    """Any order but the chain's own and its reverse."""
    need_steps(chain, 3)
    for _ in range(50):
        steps = tuple(rng.sample(chain.steps, len(chain.steps)))
        if steps not in (chain.steps, chain.steps[::-1]):
            return ChainEdit(steps)
    raise Skip("the steps are all alike")


def reverse(chain: Chain, rng: Random) -> ChainEdit:
    need_steps(chain, 2)
    if chain.steps == chain.steps[::-1]:
        raise Skip("the steps are all alike")
    return ChainEdit(chain.steps[::-1])


def _without(chain: Chain, index: int) -> ChainEdit:
    return ChainEdit(chain.steps[:index] + chain.steps[index + 1 :])
