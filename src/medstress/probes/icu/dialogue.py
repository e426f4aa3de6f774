"""A conversation that only ever grows, so that a server can reuse all that it has already read."""

from collections.abc import Sequence
from dataclasses import replace

from medstress.cases.case import Case
from medstress.edits.variant import Variant
from medstress.models.chat import Message
from medstress.models.tool_calls import as_turns
from medstress.probes.icu.tasks import ROUND, TOO_LONG, could_act
from medstress.probes.icu.ward import Round, opening, ward
from medstress.probes.judge import ask_judge
from medstress.probes.protocol import Answer, Ask, Task
from medstress.probes.twins import sheet_of

#: The variant that is the whole dialogue.
STAY = "stay"
#: Text full of numbers has fewer, so a dialogue that fits is never taken to have overflowed.
CHARACTERS_A_TOKEN = 4


def step_of(hour: int) -> str:
    return f"hour-{hour:02}"


def hour_of(step: str) -> int:
    return int(step.removeprefix("hour-"))


class Dialogue:
    def __init__(self, ask: Ask, case: Case, name: str = STAY) -> None:
        self._ask = ask
        self._case = case
        self._name = name
        self._messages: list[Message] = []
        self._tokens = len(ask.settings.system or "") / CHARACTERS_A_TOKEN
        self._last: tuple[str, str, Variant, Answer] | None = None
        #: True once a call has failed or overflowed. Nothing more may be asked.
        self.ended = False

    async def say(
        self, step: str, text: str, task: Task, *, graded: bool = True, level: int | None = None
    ) -> Answer:
        """One turn. A turn that is not `graded` has no right answer."""
        if could_act(task, sheet_of(self._case), self._ask.settings.tools):
            text = f"{text} {ward().wording['by_tool']}"
        self._add({"role": "user", "content": text})
        window = self._ask.abilities.context_window
        too_long = window is not None and self._tokens > window
        variant = Variant(
            self._name,
            self._case if graded else replace(self._case, answer=None),
            "answer" if graded else "unknown",
            intensity=level,
            notes={TOO_LONG: True} if too_long else {},
        )
        answer = await self._ask(step, tuple(self._messages), task=task, variant=variant)
        reply = answer.reply
        self.ended = too_long or answer.reading.outcome in ("error", "overflow")
        self._last = step, text, variant, answer
        # A turn of several requests reports the tokens of them all.
        if not reply.tool_calls:
            self._tokens = max(self._tokens, reply.prompt_tokens or 0)
        for message in as_turns(reply, len(self._messages)):
            self._add(message)
        return answer

    async def report_rounds(self, rounds: Sequence[Round]) -> None:
        """The admission and the uneventful rounds after it."""
        for one in rounds:
            text = one.text
            if not self._messages:
                text = opening(sheet_of(self._case), one.bedside, ward().wording["acknowledge"])
            await self.say(step_of(one.hour), text, ROUND, graded=False)
            if self.ended:
                return

    async def judge(self) -> None:
        """Have the judge, if there is one, grade the latest reply."""
        if self.ended or self._last is None:
            return
        step, request, variant, answer = self._last
        rule = ward().judging[str(self._case.answer)].format(why=sheet_of(self._case)["why"])
        await ask_judge(self._ask, answer, request=request, rule=rule, variant=variant, step=step)

    def _add(self, message: Message) -> None:
        self._messages.append(message)
        self._tokens += len(message["content"]) / CHARACTERS_A_TOKEN
