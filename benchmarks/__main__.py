"""python -m benchmarks [PART ...]: prints Markdown tables. Run it on a quiet Linux machine."""

import argparse
import os
import platform
import re
import sys
from importlib import import_module
from pathlib import Path

USUAL = ["fits", "sittings", "serving", "million", "features", "mcmc", "adaptive", "drawn"]
USUAL += ["issuing", "security", "archives"]
# These pin OpenBLAS to an older processor, for the peers as for us, and are read at start-up.
PINS = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}

if __name__ == "__main__":
    if PINS & os.environ.keys():
        unpinned = {name: value for name, value in os.environ.items() if name not in PINS}
        os.execve(sys.executable, sys.orig_argv, unpinned)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=USUAL, help=f"of {', '.join(USUAL)} and soak")
    parser.add_argument("--peers", type=Path, default=".peers", help="as `make .peers` makes it")
    parser.add_argument("--seed", type=int, default=1, help="of the simulated data")
    options = parser.parse_args()
    options.peers = options.peers.resolve()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = processor[1] if processor else platform.machine()
    print(f"{os.cpu_count()} cores, {name}; seed {options.seed}")
    for part in options.parts:
        import_module(f"benchmarks.{part}").run(options)
