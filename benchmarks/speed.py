"""What a whole audit costs beside a bare aiohttp loop, all on loopback and in one run.

    python benchmarks/speed.py MEDQA_FILE [--only PART]...

Needs a quiet machine with two cores.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

SIDES = str(Path(__file__).with_name("speed_sides.py"))
MEDSTRESS = [sys.executable, "-m", "medstress"]
IN_FLIGHT = 64


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


def cost_of(command):
    """Of the whole process, from the interpreter's start to its exit."""
    began = time.monotonic()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read().decode()[-3000:])
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - began, usage.ru_maxrss / 1024)


@contextmanager
def server(latency):
    command = [sys.executable, SIDES, "serve", str(latency)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"


class Bench:
    def __init__(self, medqa, folder, design):
        self.folder, self.runs, self.design = folder, 0, design
        printed = subprocess.run([*MEDSTRESS, "cases", medqa], capture_output=True, check=True)
        self.rows = [json.loads(line) for line in printed.stdout.splitlines()]
        self.cases = self.write(len(self.rows))
        with server(0) as url:
            self.calls_a_case = self.audit(url, 100)[1] / 100

    def write(self, count):
        """Past the file's end its cases come again, each with a sentence that makes it new."""
        path = self.folder / f"{count}.jsonl"
        with open(path, "w") as file:
            for i, row in enumerate(islice(cycle(self.rows), count)):
                lead = f"This is visit {i}. " if i >= len(self.rows) else ""
                case = {"id": str(i), "text": lead + row["text"]}
                print(json.dumps(case | {k: row[k] for k in ("options", "answer")}), file=file)
        return path

    def audit(self, url, cases):
        self.runs += 1
        self.out = self.folder / f"audit-{self.runs}"
        flags = ["--model", f"openai:bench@{url}/v1", "--concurrency", IN_FLIGHT, "--out", self.out]
        flags += ["--design", self.design]
        cost = cost_of(
            [*MEDSTRESS, "run", "--cases", self.write(cases), "--suite", "perturb", *flags]
        )
        results = json.loads((self.out / "results.json").read_text())
        return cost, results["provenance"]["counts"]["finished calls"]

    def about(self, url, calls):
        return self.audit(url, round(calls / self.calls_a_case))

    def bare(self, url, calls):
        return cost_of([sys.executable, SIDES, "bare", f"{url}/v1", self.cases, calls, IN_FLIGHT])


def cpu(bench, options):
    with server(0) as url:
        bench.bare(url, IN_FLIGHT)
        ours, theirs = [], []
        for _ in range(options.repeats):
            cost, calls = bench.about(url, 16_000)
            ours.append(cost.cpu)
            theirs.append(bench.bare(url, calls).cpu)
    a, b = statistics.median(ours), statistics.median(theirs)
    rounds = sorted(one / other for one, other in zip(ours, theirs, strict=True))
    print(
        f"{calls:,} calls: audit {a:.1f} CPU-s, bare {b:.1f}, ratio {a / b:.2f} "
        f"(single rounds {rounds[0]:.2f} to {rounds[-1]:.2f})"
    )


def throughput(bench, options):
    with server(0.2) as url:

        def rate():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return json.load(opener.open(f"{url}/rate"))

        _, calls = bench.about(url, 10_000)
        ours = rate()
        bench.bare(url, calls)
        theirs = rate()
    print(f"200 ms latency: audit {ours:.0f} calls/s, bare {theirs:.0f}, {ours / theirs:.1%}")


def scale(bench, options):
    with server(0) as url:
        (small, few), (large, many) = bench.about(url, 20_000), bench.about(url, 200_000)
    report = (bench.out / "report.html").stat().st_size / 1e6
    print(
        f"{many:,} calls against {few:,}: {large.wall / small.wall:.1f} times the time, "
        f"{large.cpu / small.cpu:.1f} times the CPU, {large.megabytes:.0f} MB, "
        f"report {report:.1f} MB"
    )


def start(bench, options):
    cost_of([*MEDSTRESS, "--help"])
    seconds = statistics.median(cost_of([*MEDSTRESS, "--help"]).wall for _ in range(9))
    print(f"--help: {seconds:.2f} s")


PARTS = {"cpu": cpu, "throughput": throughput, "scale": scale, "start": start}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("medqa")
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--repeats", type=int, default=5)
    # Only the fixed design sends every variant that it makes, as the bare loop sends all it has.
    parser.add_argument("--design", choices=("fixed", "staged"), default="fixed")
    arguments = parser.parse_args()
    # Each side first runs untimed, and must keep its bytecode: compiling costs more than calling.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        shared = Bench(arguments.medqa, Path(scratch), arguments.design)
        for name in arguments.only or PARTS:
            PARTS[name](shared, arguments)
