import json
import shutil
from pathlib import Path

import pytest

from warplab.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    shutil.copy(ROOT / "README.md", tmp_path)
    return tmp_path


def stamp(checkout, *arguments):
    return main(["stamp", *arguments, "--root", str(checkout)])


def contents(checkout):
    return {path: path.read_bytes() for path in checkout.rglob("*") if path.is_file()}


def stamped_lines(checkout):
    notebooks = [*checkout.glob("notebooks/*.ipynb"), *checkout.glob("notebooks/*/[0-9]*.ipynb")]
    first_cells = [
        next(cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code")
        for path in notebooks
    ]
    sources = ["".join(cell["source"]).splitlines() for cell in first_cells]
    return {next(line for line in lines if line.startswith("REPOSITORY")) for lines in sources}


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/owner/name",
        " https://www.github.com/owner/name/ ",
        "git+https://github.com/owner/name.git",
        "git@github.com:owner/name.git",
    ],
)
def test_a_github_address_reaches_every_cell_and_both_badges(checkout, url):
    assert stamp(checkout, url) == 0
    assert stamped_lines(checkout) == {'REPOSITORY = "https://github.com/owner/name@main"'}
    readme = (checkout / "README.md").read_text("utf-8")
    assert "google.com/github/owner/name/blob/main/notebooks/00_start_here.ipynb)" in readme
    assert "mybinder.org/v2/gh/owner/name/main?labpath=notebooks%2F00_start_here.ipynb)" in readme


def test_a_second_stamp_replaces_the_first(checkout):
    stamp(checkout, "https://github.com/owner/name")
    once = contents(checkout)
    stamp(checkout, "https://example.org/group/course.git", "--ref", "v1")
    assert stamped_lines(checkout) == {'REPOSITORY = "https://example.org/group/course.git@v1"'}
    readme = (checkout / "README.md").read_text("utf-8")
    assert "/v2/git/https%3A%2F%2Fexample.org%2Fgroup%2Fcourse.git/v1?" in readme
    stamp(checkout, "https://github.com/owner/name")
    assert contents(checkout) == once


def test_odd_characters_stay_inside_the_string(checkout):
    stamp(checkout, 'file:///é "x"\\$(y)')
    assert stamped_lines(checkout) == {'REPOSITORY = "file:///%C3%A9%20%22x%22%5C%24%28y%29@main"'}


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("warplab", "not a git URL"),
        ("https://me:secret@github.com/owner/name", "token"),
        ("https://github.com/owner/name/tree/dev", "--ref"),
    ],
)
def test_a_bad_address_changes_nothing(checkout, capsys, url, cause):
    before = contents(checkout)
    assert stamp(checkout, url) == 2
    assert cause in capsys.readouterr().err
    assert contents(checkout) == before


def test_a_readme_without_markers_changes_nothing(checkout, capsys):
    (checkout / "README.md").write_text("# Course")
    before = contents(checkout)
    assert stamp(checkout, "https://github.com/owner/name") == 2
    assert "README.md has no" in capsys.readouterr().err
    assert contents(checkout) == before
