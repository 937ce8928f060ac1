"""Feeds each parser damaged copies of inputs that this script makes, for a fixed time.

    python -m tools.fuzz [--seconds 120] [--seed 0] [--keep FOLDER] [TARGET ...]

A parser may accept an input or raise BadInput. Anything else is a finding: another exception, a
warning from our code, a crash, or passing the limits on time and memory.
The exit status is 1 if there are any.
"""

import argparse
import faulthandler
import logging
import multiprocessing
import os
import random
import resource
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from sasstream.errors import BadInput
from tools.fuzz.mutate import mutate
from tools.fuzz.targets import TARGETS

CASE_SECONDS = 10
MEMORY_BYTES = 3 << 30


def fuzz(name, folder, options, tally):
    """Runs in a process of its own, so that a crash leaves its input behind."""
    os.chdir(folder)
    logging.disable()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    seeds, suffix, parse = TARGETS[name]()
    case, rng, seen = Path(f"case{suffix}"), random.Random(f"{name}{options.seed}"), Counter()
    for seed in seeds:
        case.write_bytes(seed)
        parse(case)  # whole inputs must pass, or the damaged ones prove nothing
    warnings.simplefilter("ignore")
    warnings.filterwarnings("error", module="sasstream")
    end = time.monotonic() + options.seconds / len(options.targets)
    while time.monotonic() < end:
        case.write_bytes(mutate(rng.choice(seeds), seeds, rng))
        faulthandler.dump_traceback_later(CASE_SECONDS, exit=True)
        try:
            parse(case)
            tally[0] += 1
        except BadInput:
            tally[1] += 1
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = next((f for f in frames[::-1] if "sasstream/" in f.filename), frames[-1])
            where = f"{Path(last.filename).name}:{last.lineno} {type(error).__name__}"
            if not seen[where]:
                tally[2] += 1
                print(f"  {where}: {error!s:.150} ({keep(case, name, tally[2], options)})")
            seen[where] += 1
    faulthandler.cancel_dump_traceback_later()


def keep(case, name, number, options):
    options.keep.mkdir(parents=True, exist_ok=True)
    return shutil.copy(case, options.keep / f"{name}-{number}{case.suffix}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=120, help="shared among the targets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path("build/fuzz"), help="for findings")
    options = parser.parse_args()
    options.keep = options.keep.absolute()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    print(f"{'target':<14}{'accepted':>10}{'refused':>10}{'findings':>10}", flush=True)
    findings = 0
    for name in options.targets:
        tally = multiprocessing.Array("q", 3, lock=False)
        with tempfile.TemporaryDirectory() as folder:
            child = multiprocessing.Process(target=fuzz, args=(name, folder, options, tally))
            child.start()
            child.join()
            if child.exitcode:
                tally[2] += 1
                kept = [keep(case, name, tally[2], options) for case in Path(folder).glob("case*")]
                print(f"  ended with status {child.exitcode}:", *kept)
        print(f"{name:<14}{tally[0]:>10}{tally[1]:>10}{tally[2]:>10}", flush=True)
        findings += tally[2]
    sys.exit(1 if findings else 0)


if __name__ == "__main__":
    main()
