"""Every figure in docs/performance.md, in its order, under the machine's description. Linux only.

    python tests/benchmarks/everything.py [--peers FOLDER] [--peer-python PYTHON] [SECTION...]

It takes about ten hours on two cores. Each script says which peers it needs; one that lacks them
fails, and the others go on.
"""

import argparse
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import galscale


def sections(options, scratch):
    python = ["--peer-python", options.peer_python]
    return {
        "commands": [["commands"]],
        "fitting": [["speed", *python, *(["--peers", options.peers] if options.peers else [])]],
        "calibration": [["forward", "speed"], ["forward", "table"], ["calibration"]],
        "features": [
            ["features", "coverage", "--mocks", 50],
            *(["features", "peers", "--galaxies", n, *python] for n in (500, 50_000)),
        ],
        "mass-sigma": [["mass_sigma", each] for each in ("speed", "coverage", "evidence")],
        "luminosity-sigma": [["luminosity_sigma"]],
        "collar": [["collar"]],
        "photometry": [["photometry", "accuracy"], ["photometry", "speed", options.peer_python]],
        "n-body": [
            *(["nbody", each] for each in ("forces", "merger", "memory")),
            ["nbody", "convergence", scratch],
        ],
        "catalogues": [["catalog"]],
    }


def machine():
    facts = Path("/proc/cpuinfo").read_text()
    name, cores = re.findall(r"model name\s*: (.*)", facts), galscale.available_cores()
    return (
        f"{name[0] if name else platform.machine()}, {cores} cores, "
        f"{'with' if 'avx512f' in facts else 'without'} AVX-512; Python "
        f"{platform.python_version()}; galscale {galscale.__version__}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peers")
    parser.add_argument("--peer-python", default=sys.executable)
    options, failures = parser.parse_args(), 0
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        known = sections(options, scratch)
        if unknown := set(options.names) - known.keys():
            parser.error(f"no section {unknown.pop()}; choose from {', '.join(known)}")
        for name in options.names or known:
            print(f"\n## {name}", flush=True)
            for script, *words in known[name]:
                command = [
                    sys.executable,
                    Path(__file__).with_name(f"{script}.py"),
                    *map(str, words),
                ]
                failures += bool(subprocess.run(command).returncode)
    sys.exit(failures)
