"""The soak test. `make soak` builds what it needs and runs it, with tests/e2e on Python's path."""
import argparse
import multiprocessing
import random
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from day import soak_day
from harness import BUILD, TIMEOUT
from kills import soak_kills
from rounds import run_alone, soak_rounds
from seclusion import end_descendants
from test_awkward import CASES
from trial import Soak

PARTS = ["day", "kills", "rounds"]


def parse_options():
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("programs", type=Path, help="a build of tests/programs/awkward")
    parser.add_argument("--part", choices=PARTS, action="append", help="default: all")
    parser.add_argument("--case", default="", help="only the programs whose command begins so")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the kills")
    parser.add_argument("--patience", type=float, default=TIMEOUT,
                        help="the seconds after which a run has hung")
    options = parser.parse_args()
    options.cases = [case for case in CASES if case.command.startswith(options.case)]
    if not options.cases:
        parser.error(f"no command begins with '{options.case}'; see cases.tsv")
    options.part = options.part or PARTS
    return options


def furnish(home, options):
    """With copies, since the checkout may be closed to the ordinary user, or be built anew."""
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, home / "product" / folder)
    shutil.copytree(options.programs, home / "programs")
    if "day" in options.part:
        shutil.copy(BUILD / "tests" / "soak" / "day", home)


def run_parts(soak, options):
    programs = soak.home / "programs"
    if "day" in options.part:
        soak_day(soak, soak.home / "day")
    if options.part == ["day"]:
        return
    outcomes = run_alone(soak, options.cases, programs)
    if "kills" in options.part:
        print(f"kills: SEED={options.seed} draws the same again", flush=True)
        soak_kills(soak, outcomes, programs, options.kills, options.seed)
    if "rounds" in options.part:
        soak.seclusion.hide_system_debug_info()
        soak_rounds(soak, outcomes, programs, options.rounds)


def run_secluded(home, options):
    soak = Soak(home, home / "product", options.patience)
    if soak.seclusion.refusal:
        print(f"No /tmp and /dev/shm of its own ({soak.seclusion.refusal}): any file that this "
              "user makes there meanwhile counts as left behind.", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run_parts(soak, options)
    except KeyboardInterrupt:
        soak.fail("the soak was interrupted")
    finally:
        end_descendants()
    for what, count in sorted(soak.done.items()):
        print(f"{count:7} {what}")
    print(f"{len(soak.failures):7} failures", *soak.failures, sep="\n")
    sys.exit(1 if soak.failures else 0)


def main():
    options = parse_options()
    home = Path(tempfile.mkdtemp(prefix="assay-soak-")).resolve()
    furnish(home, options)
    # In a child, which gives up the right to remove `home`.
    child = multiprocessing.get_context("fork").Process(target=run_secluded, args=(home, options))
    child.start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    child.join()
    if not any(home.glob("failure-*")):
        shutil.rmtree(home)
    return 1 if child.exitcode else 0


sys.exit(main())
