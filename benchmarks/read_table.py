"""CPU time and peak memory of reading a million-row CSV. Usage: read_table.py SCRATCH_FOLDER"""

import resource
import subprocess
import sys
import time
from pathlib import Path

ROWS = 1_000_000


def write(path: Path) -> None:
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    columns = {f"lab_{n}": rng.normal(50, 10, ROWS).round(2) for n in range(15)}
    columns |= {
        "patient": pl.Series(np.arange(ROWS)).cast(pl.String).str.zfill(8),
        "site": rng.choice(["north", "south", "east"], ROWS),
        "day": np.datetime64("2020-01-01") + rng.integers(0, 1500, ROWS),
        "risk": rng.random(ROWS),
        "died": rng.integers(0, 2, ROWS),
    }
    pl.DataFrame(columns).write_csv(path)


def read(path: Path) -> None:
    from medstress.files.table import read_frame

    frame = read_frame(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    size = path.stat().st_size / 2**20
    print(f"{frame.shape}, {size:.0f} MB: {time.process_time():.1f} CPU-s, peak {peak:.0f} MB")


if __name__ == "__main__":
    file = Path(sys.argv[1]) / "million.csv"
    if sys.argv[2:] == ["write"]:
        write(file)
    else:
        # Written in another process, so that the peak is the reader's alone.
        subprocess.run([sys.executable, __file__, sys.argv[1], "write"], check=True)
        read(file)
