import shutil

import pytest

from support.machine import run
from support.paths import BUILD, sanitizer_flags


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed tree that has been moved since."""
    if sanitizer_flags():
        pytest.skip("a build with sanitizers is not for installing")
    place = tmp_path_factory.mktemp("installed")
    # Naming the component spares the install_manifest.txt of a real installation.
    install = ["cmake", "--install", BUILD, "--prefix", "/usr", "--component", "Unspecified"]
    run(install, {"DESTDIR": place / "first"})
    return shutil.move(place / "first" / "usr", place / "moved")
