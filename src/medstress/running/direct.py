"""Models for a command that chooses each of its calls itself, as `search` and `check` do."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, chdir
from pathlib import Path

from medstress.planning.panel import Panel
from medstress.planning.plan import Plan
from medstress.running.budget import Budget
from medstress.running.calls import AuditedModel, Calls
from medstress.running.progress import Progress
from medstress.running.reader_calls import ReaderCalls
from medstress.running.runner import started
from medstress.store.run_file import RunFile


async def with_each_model(
    plan: Plan,
    panel: Panel,
    run: RunFile,
    progress: Progress,
    work: Callable[[AuditedModel], Awaitable[None]],
) -> list[str]:
    """Do the work for one model after another. Returns the reasons why any was cut short."""
    calls = Calls(plan, run, Budget.of(plan), progress, resumed=True)
    async with AsyncExitStack() as stack:
        # A user's function may change the current folder, which --out is relative to.
        stack.enter_context(chdir(Path.cwd()))
        for role, member in panel.staff.items():
            await stack.enter_async_context(started(member, role, run, progress))
        reader = ReaderCalls(panel.staff.get("reader"), calls)
        for member in panel.subjects:
            async with started(member, "subject", run, progress):
                if not any(one.stopped for one in (member, *panel.staff.values())):
                    await work(AuditedModel(member, panel, calls, reader.read))
    reasons = [f"The run stopped at {calls.budget.reached}."] if calls.budget.reached else []
    everyone = (*panel.subjects, *panel.staff.values())
    return reasons + [f"{member.name}: {member.stopped}" for member in everyone if member.stopped]
