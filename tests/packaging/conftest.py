import re
import shutil

import pytest

from support.machine import run
from support.paths import BUILD


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed tree that has been moved since."""
    if not re.search(r"^ACCEL_SANITIZE:\w+=$", (BUILD / "CMakeCache.txt").read_text(), re.M):
        pytest.skip("a build with sanitizers is not for installing")
    place = tmp_path_factory.mktemp("installed")
    # Naming the component spares the install_manifest.txt of a real installation.
    install = ["cmake", "--install", BUILD, "--prefix", "/usr", "--component", "Unspecified"]
    run(install, {"DESTDIR": place / "first"})
    return shutil.move(place / "first" / "usr", place / "moved")
