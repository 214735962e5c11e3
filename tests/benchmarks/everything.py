"""Every figure in docs/performance.md, in its order, under the machine's description. Linux only.

    python tests/benchmarks/everything.py --out DIR [--quick] [--peers FOLDER]
        [--peer-python PYTHON] [SECTION...]

Each finished step is kept in DIR, so the same command carries on after an interruption. A step that
lacks its peers fails, and the others go on.
"""

import argparse
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import galscale

HERE = Path(__file__).parent


def sections(quick):
    """The steps of each. `quick` shrinks those that take many minutes."""

    def either(full, brief):
        return brief if quick else full

    return {
        "commands": ["commands --small", *either(["commands"], [])],  # the first also compiles
        "fitting": ["speed {peers} --peer-python {python}"],
        "calibration": [
            "forward speed",
            f"forward table {either(200, 20)}",
            f"calibration --mocks {either(200, 4)}",
        ],
        "features": [
            f"features coverage --mocks {either(50, 2)}",
            *(
                f"features peers --galaxies {n} --peer-python {{python}}"
                for n in either([500, 50_000], [500])
            ),
        ],
        "mass-sigma": [
            "mass_sigma speed",
            f"mass_sigma coverage default {either(200, 10)}",
            "mass_sigma evidence",
        ],
        "luminosity-sigma": ["luminosity_sigma"],
        "collar": ["collar"],
        "photometry": ["photometry accuracy", "photometry speed {python}"],
        "n-body": [
            "nbody forces",
            *either(["nbody merger 3000", "nbody merger"], ["nbody merger 3000"]),
            "nbody memory",
            *either(["nbody convergence {out}/twice 2"], []),
            "nbody convergence {out}/half 0.5",
        ],
        "catalogues": ["catalog"],
    }


def machine():
    facts = Path("/proc/cpuinfo").read_text()
    name, cores = re.findall(r"model name\s*: (.*)", facts), galscale.available_cores()
    return (
        f"{name[0] if name else platform.machine()}, {cores} cores, "
        f"{'with' if 'avx512f' in facts else 'without'} AVX-512; Python "
        f"{platform.python_version()}; galscale {galscale.__version__}"
    )


def measure(step, options):
    """Prints the step's figures, running it unless DIR has them. Returns whether it worked."""
    peers = f"--peers={options.peers}" if options.peers else ""
    places = {"peers": peers, "python": options.peer_python, "out": options.out}
    script, *words = filter(None, (word.format(**places) for word in step.split()))
    heading = f"{machine()}: {script}.py {' '.join(words)}\n"
    record = options.out / f"{re.sub(r'[^a-z0-9_]+', '-', step).strip('-')}.txt"
    if not (record.exists() and record.read_text().startswith(heading)):
        begun = time.perf_counter()
        command = [sys.executable, HERE / f"{script}.py", *words]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            print(f"FAILED on {heading}{done.stdout}", flush=True)
            return False
        minutes = (time.perf_counter() - begun) / 60
        record.write_text(f"{heading}{done.stdout}({minutes:.1f} minutes)\n")
    print(record.read_text(), flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--peers")
    parser.add_argument("--peer-python", default=sys.executable)
    options = parser.parse_intermixed_args()
    known = sections(options.quick)
    if unknown := set(options.names) - known.keys():
        parser.error(f"no section {unknown.pop()}; choose from {', '.join(known)}")
    options.out.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in options.names or known:
        print(f"## {name}\n", flush=True)
        failed += [step for step in known[name] if not measure(step, options)]
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
