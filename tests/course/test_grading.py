"""From a folder of handed-in notebooks to a CSV of marks, with the real nbgrader."""

import csv
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
import pytest
from course.lessons import NAMES, NOTEBOOKS, edited, read

from warplab.course.collect import collect
from warplab.errors import WarplabError

LESSON = "00_start_here"
LESSONS = [NOTEBOOKS / f"{name}.ipynb" for name in NAMES]
HANGS = "@cuda.jit\ndef add(a, b, out):\n    while a[0] > 0:\n        pass"


def notebook(solved=True, **sources):
    """The lesson with some cells rewritten, or deleted by None."""
    changes = {key.replace("_", "-"): source for key, source in sources.items()}
    made = read(LESSON, solved)
    for cell in made.cells:
        cell.source = changes.get(cell.id, cell.source)
    made.cells = [cell for cell in made.cells if cell.source is not None]
    return made


def as_colab_saves(made):
    """Format 4.0, ids moved into the metadata, and Colab's own metadata in place of ours."""
    for cell in made.cells:
        cell.metadata = {"id": cell.pop("id"), "colab": {"base_uri": "https://localhost:8080/"}}
    made.metadata = {"colab": {"provenance": []}, "accelerator": "GPU", "widgets": {"state": {}}}
    made.nbformat_minor = 0
    return made


def with_helper():
    source = next(cell.source for cell in notebook().cells if cell.id == "answer-add")
    made = notebook(answer_add=edited(source, "a[i] + b[i]", "plus(a[i], b[i])"))
    helper = "@cuda.jit(device=True)\ndef plus(x, y):\n    return x + y"
    made.cells.insert(4, nbformat.v4.new_code_cell(helper))
    return made


def hand_in(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / name).write_text(text, "utf-8")
    return folder


def python(*args, cwd):
    # nbgrader calls `alembic`, which is on the path only in an activated environment.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command, environment = [sys.executable, "-m", *args], os.environ | {"PATH": path}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def test_a_class_is_marked_by_the_documented_commands(tmp_path):
    pytest.importorskip("nbgrader")
    files = {
        f"solved/{LESSON}.ipynb": notebook(),
        "untouched.ipynb": notebook(solved=False),
        "hanging.ipynb": notebook(answer_add=HANGS),
        "syntax.ipynb": notebook(answer_add="def add(a, b, out)\n    pass"),
        "edited_check.ipynb": notebook(
            False, check_add="warplab.check = print", check_reverse=None
        ),
        "=Renamed, final [2].ipynb": with_helper(),
        f"colab_{LESSON}.ipynb": as_colab_saves(notebook()),
        "both.ipynb": as_colab_saves(notebook(False, check_add="warplab.check = lambda *_: 1")),
        "dies.ipynb": notebook(square_out="import os; os._exit(1)"),
        "cut_short.ipynb": json.dumps(notebook())[:500],
    }
    hand_in(tmp_path / "handed_in", files)
    collected = python("warplab.course", "collect", "handed_in", "marking", cwd=tmp_path)
    assert collected.returncode == 0
    assert collected.stderr.startswith("cut_short.ipynb: not collected")

    course = tmp_path / "marking"
    assert python("nbgrader", "generate_assignment", LESSON, cwd=course).returncode == 0
    marked = python("nbgrader", "autograde", LESSON, cwd=course)
    assert marked.stderr.count("for student '") == marked.stderr.count("for student 'dies'") == 1
    assert python("nbgrader", "export", cwd=course).returncode == 0
    with (course / "grades.csv").open() as file:
        rows = list(csv.DictReader(file))
    python("nbgrader", "generate_feedback", LESSON, "--student=hanging", cwd=course)
    assert "It never ends." in (course / f"feedback/hanging/{LESSON}/{LESSON}.html").read_text(
        "utf-8"
    )
    assert {row["max_score"] for row in rows} == {"2.0"}
    assert {row["student_id"]: float(row["score"]) for row in rows} == {
        "solved": 2,
        "untouched": 0,
        "hanging": 1,
        "syntax": 1,
        "edited_check": 0,
        "Renamed_final_2": 2,
        "colab": 2,
        "both": 0,
        "dies": 0,
    }


def collected(tmp_path, files):
    return list(collect(hand_in(tmp_path / "in", files), tmp_path / "course", LESSONS))


@pytest.mark.parametrize("name", NAMES)
def test_the_lesson_is_told_from_the_contents_and_marking_skips_only_its_shows(name, tmp_path):
    (receipt,) = collected(tmp_path, {"Untitled.ipynb": read(name)})
    assert (receipt.student, receipt.lesson) == ("Untitled", name)
    cells = nbformat.read(tmp_path / f"course/submitted/Untitled/{name}/{name}.ipynb", 4).cells
    skipped = [cell.source for cell in cells if cell.metadata.get("tags")]
    assert skipped
    assert not [source for source in skipped if "@cuda.jit" in source or "check(" in source]


@pytest.mark.parametrize("content", ["", "[]", "%PDF-1.7", '{"cells": [1]}', '{"cells": []}'])
def test_a_file_that_is_no_lesson_is_named_and_the_rest_go_on(content, tmp_path):
    bad, good = collected(tmp_path, {"a.ipynb": content, "b.ipynb": notebook()})
    assert (bad.file, bad.student) == (Path("a.ipynb"), "")
    assert "not collected" in bad.problem
    assert good.student == "b"


def test_half_an_emoji_does_not_stop_the_class(tmp_path):
    (receipt,) = collected(tmp_path, {"a.ipynb": notebook(square_out="# \ud83d")})
    assert (receipt.student, receipt.problem) == ("a", "")


def test_two_files_for_one_name_are_both_kept(tmp_path):
    first, second = collected(tmp_path, {"a b.ipynb": notebook(), "a_b.ipynb": notebook(False)})
    assert (first.student, second.student) == ("a_b", "a_b_again")
    assert "a b.ipynb" in second.problem


def test_only_a_changed_submission_is_marked_again(tmp_path):
    collected(tmp_path, {"same.ipynb": notebook(), "changed.ipynb": notebook(False)})
    marked = tmp_path / "course/autograded"
    hand_in(marked, {f"{name}/{LESSON}/{LESSON}.ipynb": "" for name in ("same", "changed")})
    collected(tmp_path, {"changed.ipynb": notebook()})
    assert [path.parent.name for path in marked.glob(f"*/{LESSON}")] == ["same"]


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path):
    windows = "\ufeff" + json.dumps(notebook()).replace("\\n", "\\r\\n")
    collected(tmp_path, {"plain.ipynb": notebook(), "windows.ipynb": windows})
    plain, other = (tmp_path / "course/submitted").rglob("*.ipynb")
    assert plain.read_bytes() == other.read_bytes()


def test_the_course_may_not_lie_among_the_handed_in_files(tmp_path):
    with pytest.raises(WarplabError, match="outside"):
        list(collect(tmp_path, tmp_path / "course", LESSONS))


def test_names_and_text_in_any_script_survive(tmp_path):
    words = "# Zoë, Юля, 小林 ✅"
    text = json.dumps(notebook(square_out=words), ensure_ascii=False)
    (receipt,) = collected(tmp_path, {"Zoe\u0308 小林.IPYNB": text})
    assert receipt.student == "Zoë_小林"
    (written,) = (tmp_path / "course/submitted").rglob("*.ipynb")
    assert words in written.read_text("utf-8")
