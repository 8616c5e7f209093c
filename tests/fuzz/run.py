"""Runs libFuzzer on each parser in turn, from the project's own seeds. Exits with 1 on a finding.

What was explored and any input that failed are kept in the fuzzer's build, under fuzz/.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.seeds import PARSERS, write_inputs


def fuzz(build, parser, seconds):
    target, prepare = PARSERS[parser]
    kept = build / "fuzz" / parser
    with tempfile.TemporaryDirectory(prefix="accel-fuzz-") as scratch:
        os.environ["ACCEL_LOCK_DIR"] = f"{scratch}/locks"  # never the machine's own
        write_inputs(kept / "corpus", prepare(Path(scratch)))
        command = [build / "tests" / "accel-fuzz", kept / "corpus", f"-artifact_prefix={kept}/"]
        command += [f"-max_total_time={seconds}", "-timeout=30", "-print_final_stats=1"]
        with (kept / "log").open("w") as log:
            env = os.environ | {"FUZZ_TARGET": target}
            status = subprocess.run(command, cwd=scratch, env=env, stderr=log).returncode
    log = (kept / "log").read_text(errors="replace")
    executions = int([0, *re.findall(r"number_of_executed_units: (\d+)", log)][-1])
    outcome = f"FAILED, see {kept}/log" if status else "nothing found"
    print(f"{parser:9} {executions:12,} executions  {outcome}", flush=True)
    return status == 0


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("build", type=Path)
    options.add_argument("parsers", nargs="*", metavar="PARSER", help=", ".join(PARSERS))
    options.add_argument("--seconds", type=int, default=600, help="for each parser")
    given = options.parse_intermixed_args()
    if unknown := sorted(set(given.parsers) - set(PARSERS)):
        options.error(f"no parser {', '.join(unknown)}; there are {', '.join(PARSERS)}")
    passed = [fuzz(given.build.resolve(), name, given.seconds) for name in given.parsers or PARSERS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
