"""The child process that runs llama.cpp: settings on stdin, its address on stdout.

It is run as a file and imports nothing of medstress. It ends when stdin closes, so it cannot
outlive a parent that was killed.
"""

import json
import os
import sys
from functools import reduce


def main() -> None:
    import xllamacpp

    parameters = xllamacpp.CommonParams()
    for path, value in json.loads(sys.stdin.readline()).items():
        *owners, name = path.split(".")
        setattr(reduce(getattr, owners, parameters), name, value)
    server = xllamacpp.Server(parameters)
    print(f"\nlistening {server.listening_address}", flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
