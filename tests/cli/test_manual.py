"""The README's samples work, and the manual's links lead somewhere."""

import re

from support.machine import run
from support.paths import BUILD, SOURCE, sanitizer_flags

README = (SOURCE / "README.md").read_text()
PAGES = [SOURCE / "README.md", *(SOURCE / "docs").rglob("*.md")]


def sample(text, language):
    return text.split(f"```{language}\n")[1].split("```")[0]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_names_every_page():
    assert [page.name for page in PAGES[1:] if str(page.relative_to(SOURCE)) not in README] == []


def test_the_readmes_c_opens_the_cpu(tmp_path):
    (tmp_path / "sample.c").write_text(sample(README, "c"))
    flags = ["-Wall", "-Werror", *sanitizer_flags(), f"-I{SOURCE}/include"]
    link = [f"-L{BUILD}/lib", "-laccel", f"-Wl,-rpath,{BUILD}/lib"]
    run(["gcc", *flags, tmp_path / "sample.c", *link, "-o", tmp_path / "sample"])
    assert run([tmp_path / "sample"], {"ACCEL_BACKENDS": "cpu"}).stdout == "cpu:0\n"


def test_the_readmes_python_is_the_manuals_which_is_run():
    assert sample(README, "python") == sample((SOURCE / "docs/python.md").read_text(), "python")
