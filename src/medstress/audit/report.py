"""Making a finished audit's report again, with no model."""

from os import PathLike
from pathlib import Path

from medstress.audit import output
from medstress.audit.finish import finish
from medstress.findings.results import Results
from medstress.store.folder import RUN_FILE, locked
from medstress.store.run_file import open_run


def current_results(folder: Path) -> Results:
    """Read afresh from the raw replies where there are any."""
    if not (folder / RUN_FILE).exists():
        return output.load(folder)
    with open_run(folder) as run:
        return finish(run)


def write_report(folder: str | PathLike[str], *, out: str | PathLike[str] | None = None) -> Results:
    """Write `results.json` and `report.html` again, to `out` or in place."""
    results = current_results(Path(folder))
    target = Path(folder if out is None else out)
    with locked(target):
        output.write(results, target)
    return results
