"""pip install, outside the checkout: from a git URL, from an sdist and from a wheel.

The project is compiled twice, without optimisation. pip gets the build requirements as it would for
a user.
"""

import os
import re
import shutil
import signal
import sys
import zipfile

import pytest

from support.jobs import HOLD, Job
from support.machine import Machine, environment, parse_listing, run
from support.nvidia import A100, add_cards
from support.paths import BUILD, SOURCE, require
from support.python import TORCH_PYTHON, samples

pytestmark = pytest.mark.integration

TOOLS = sorted(path.name for path in (SOURCE / "tools").glob("accel-*"))
QUICKLY = ["--config-settings=cmake.define.CMAKE_C_FLAGS_RELEASE=-O0"]


def pip(python, *arguments, **options):
    """The system's pip, with this machine's settings for it, on behalf of an environment."""
    command = [sys.executable, "-m", "pip", "--python", python, *arguments]
    return run(command, os.environ, timeout=1200, cwd="/", **options)


def empty_environment(path, python=sys.executable):
    run([python, "-m", "venv", "--without-pip", path])
    return path / "bin" / "python"


@pytest.fixture
def repository(tmp_path):
    """The files of the checkout as they are now, committed or not, in a repository of their own."""
    require((SOURCE / ".git").exists(), "a git checkout")
    place = tmp_path / "repository"
    listing = ["git", "-c", "safe.directory=*", "ls-files", "-zco", "--exclude-standard"]
    for name in run(listing, cwd=SOURCE).stdout.split("\0"):
        if (SOURCE / name).is_file():
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, place / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        run(["git", *command], cwd=place)
    return place


def assert_works(tmp_path, programs, python, env=None):
    """Lists, probes and opens a simulated card, with nothing but what was installed."""
    machine = Machine(tmp_path / "machine")
    add_cards(machine, [A100])
    for tool in TOOLS:
        assert (programs / tool).read_bytes()[:4] == b"\x7fELF"
        assert run([programs / tool, "--version"]).stdout.startswith(tool)
    listing = parse_listing(machine.run_live([programs / "accel-ls", "--json"]).stdout)
    assert listing["devices"][0]["temperature"] == 27  # so nvml.h was found, and the helper runs
    modules = [backend["path"] for backend in listing["backends"] if backend["path"]]
    assert all(path.startswith(str(programs.parent)) for path in modules)
    assert len(modules) == len(list((BUILD / "lib" / "accel").glob("*.so")))
    job = [programs / "accel-run", "printenv", "XDG_DATA_DIRS"]  # it leads to the Vulkan layer
    assert machine.run_live(job).stdout.startswith(str(programs.parent))
    printed = machine.run_live([python, "-c", samples()[0]], env, cwd="/").stdout
    assert printed.endswith("cuda:0\n")
    return machine


def test_from_a_git_url(tmp_path, repository):
    build = tmp_path / "build"
    python = empty_environment(tmp_path / "first")
    url = f"git+file://{repository}"
    pip(python, "install", "--no-cache-dir", *QUICKLY, f"--config-settings=build-dir={build}", url)
    cache = (build / "CMakeCache.txt").read_text()
    for header in ("CUDA", "NVML"):  # from the build requirements, even if there is a toolkit
        assert re.search(rf"^ACCEL_{header}_INCLUDE_DIR:PATH=.*/nvidia/\w+/include$", cache, re.M)
    shutil.rmtree(build)
    programs = shutil.move(tmp_path / "first", tmp_path / "moved here") / "bin"

    assert "cpu:0" in run([programs / "accel-ls", "--no-probe"], cwd="/").stdout
    machine = assert_works(tmp_path, programs, programs / "python")
    command = [programs / "accel-run", "--root", machine.root, *HOLD]
    with Job(command, env=environment({}), stdin=-1, stdout=-1, stderr=-1) as job:
        assert job.ids() == ["pci:0000:17:00.0"]
        job.terminate()
        assert job.wait() == -signal.SIGTERM
    assert (
        "pip install numpy"
        in run([programs / "python", "-c", "from libaccel import Model"], status=1).stderr
    )

    pip(programs / "python", "uninstall", "-y", "libaccel")
    assert not [path for path in programs.parent.rglob("*accel*") if path.is_file()]


def make_wheel(place, repository):
    """Made from the sdist, as `pip install` of an sdist does, on a machine without ROCm."""
    python = empty_environment(place / "builder")
    pip(python, "install", "--no-compile", "scikit-build-core")
    script = f"from scikit_build_core.build import build_sdist; build_sdist({str(place)!r})"
    run([python, "-c", script], cwd=repository, timeout=300)
    (sdist,) = place.glob("libaccel-*.tar.gz")
    no_rocm = "--config-settings=cmake.define.ACCEL_HIP_INCLUDE_DIR=OFF"
    log = pip(python, "wheel", "-v", "--no-cache-dir", *QUICKLY, no_rocm, "-w", place, sdist)
    assert "hip is built with its scan only" in log.stderr
    return next(place.glob("libaccel-*.whl"))


def assert_contents(wheel):
    version = run([BUILD / "bin" / "accel-ls", "--version"]).stdout.split()[-1]
    assert wheel.name.startswith(f"libaccel-{version}-cp311-abi3-linux_")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"libaccel/py.typed", "libaccel/_native.pyi", "libaccel/_native.abi3.so"} <= set(names)
    assert sum("libaccel.so" in name for name in names) == 1
    assert not [name for name in names if name.endswith((".a", ".h"))]


def assert_serves_a_later_python(tmp_path, wheel):
    require(TORCH_PYTHON.exists(), str(TORCH_PYTHON))
    python = empty_environment(tmp_path / "first", TORCH_PYTHON)
    run(
        [TORCH_PYTHON, "-m", "pip", "--python", python, "install", "--no-index", wheel], timeout=300
    )
    programs = shutil.move(tmp_path / "first", tmp_path / "moved") / "bin"
    assert_works(tmp_path, programs, programs / "python")
    assert re.search(
        r"^hip +scan-only", run([programs / "accel-ls", "--backends", "--no-probe"]).stdout, re.M
    )


def assert_works_in_a_target_directory(tmp_path, wheel):
    python = empty_environment(tmp_path / "empty")
    pip(python, "install", "--no-index", "--no-compile", "--target", tmp_path / "first", wheel)
    target = shutil.move(tmp_path / "first", tmp_path / "moved")
    assert_works(tmp_path, target / "bin", python, {"PYTHONPATH": target})


def test_from_an_sdist_and_its_wheel(tmp_path, repository):
    """One test, so that parallel workers do not each build the wheel."""
    wheel = make_wheel(tmp_path / "dist", repository)
    assert_contents(wheel)
    assert_serves_a_later_python(tmp_path / "later", wheel)
    assert_works_in_a_target_directory(tmp_path / "target", wheel)
