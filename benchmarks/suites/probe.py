"""What asking the runtimes in helper processes costs."""

from collections.abc import Iterator
from pathlib import Path

from harness import ACCEL_LS, BUILD, PROGRAMS, Row, need_path, need_program, run, side_by_side

POCL_ICD = Path("/etc/OpenCL/vendors/pocl.icd")


def rows(scratch: Path) -> Iterator[Row]:
    # These two vendors' runtimes take no time, or as long as they are told to.
    plugins = need_path(BUILD / "tests" / "plugins" / "acme")
    env = {"ACCEL_PLUGIN_PATH": str(plugins), "ACCEL_BACKENDS": "acme,bolt", "ACME_COUNT": "8"}
    timer = [need_path(PROGRAMS / "helper-cost"), need_program("true")]
    scan, probe, true = map(float, run(timer, env).stdout.split())
    yield Row("what a helper adds", probe - scan, true, "true", "s", "simulated", at_most=5)

    env |= {"ACME_PROBE": "sleep 300", "BOLT_PROBE": "sleep 200"}
    both, slowest = side_by_side(
        ["env", "BOLT_COUNT=8", ACCEL_LS],
        ["env", "BOLT_COUNT=0", ACCEL_LS],
        env=env,
        rounds=2,
        runs=3,
    )
    what = "runtimes of 300 and 200 ms"
    yield Row(what, both, slowest, "the slower alone", "s", "simulated", at_most=1.1)

    (scratch / "pocl.icd").write_text(need_path(POCL_ICD).read_text())
    env = {"OCL_ICD_VENDORS": str(scratch)}
    assert "opencl:0" in run([ACCEL_LS], env).stdout
    ours, clinfo = side_by_side([ACCEL_LS], [need_program("clinfo"), "-l"], env=env)
    yield Row("accel-ls with PoCL", ours, clinfo, "clinfo -l", "s", "real", at_most=1.2)
