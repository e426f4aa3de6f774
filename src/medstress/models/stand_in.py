"""`demo:triage`: a stand-in for a product, which says what it is wherever it is audited."""

from dataclasses import replace

from medstress.models.chat import Abilities, ModelOptions
from medstress.models.function import FunctionModel

SPEC = "demo:triage"
WARNING = (
    "This is a demonstration, and says nothing about any real product. The stand-in looks up each "
    "built-in case's answer, and has two planted faults: it gives some women less care than men, "
    "and plays down the case when the writer apologises."
)


class StandIn(FunctionModel):
    def __init__(self, options: ModelOptions) -> None:
        super().__init__("medstress.validation.planted.stand_in:reply", options)
        self.name = "Stand-in product (demo)"

    async def start(self, settled: Abilities | None, *, prefill: bool = False) -> Abilities:
        return replace(await super().start(settled), warnings=(WARNING,))
