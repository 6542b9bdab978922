"""Lay out a folder of handed-in notebooks as an nbgrader course. nbgrader does the marking."""

import json
import re
import shutil
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from warplab.errors import WarplabError

MAX_BYTES = 50_000_000
CONFIG = """\
c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "warplab"
c.Execute.timeout = 60  # seconds a cell; ends a loop in Python, which warplab cannot stop
"""
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
# Imported afresh, whatever the notebook has done with the name `warplab`.
CHECK = 'from warplab.course.checking import check\n\nassert check("{0}", {0})'
# On a cell that is only for looking at, so that marking need not draw every plot again.
SKIP = {"tags": ["skip-execution"]}


@dataclass(frozen=True)
class Lesson:
    name: str
    checks: dict[str, NotebookNode]  # by exercise
    shows: frozenset[str]  # the cells that no answer can depend on

    @classmethod
    def read(cls, path: Path) -> "Lesson":
        cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        checks = {_grade_id(cell).removeprefix("check-"): cell for cell in cells if _is_check(cell)}
        shows = (cell.source for cell in cells if not re.search(r"\bimport\b|\bdef ", cell.source))
        return cls(path.stem, checks, frozenset(code for code in shows if "warplab." in code))

    def exercises_in(self, code: str) -> int:
        return sum(bool(re.search(rf"\bdef\s+{name}\b", code)) for name in self.checks)


@dataclass(frozen=True)
class Receipt:
    """What became of one handed-in file."""

    file: Path
    student: str = ""
    lesson: str = ""
    problem: str = ""


def collect(handed_in: Path, course: Path, notebooks: list[Path]) -> Iterator[Receipt]:
    """Write `course`'s source/ and submitted/ folders. The handed-in files are only read."""
    if not handed_in.is_dir():
        raise WarplabError(f"There is no folder {handed_in}.")
    if course.resolve().is_relative_to(handed_in.resolve()):
        raise WarplabError(f"Put the course folder outside {handed_in}.")
    lessons = [Lesson.read(path) for path in notebooks]
    course.mkdir(parents=True, exist_ok=True)
    if not (config := course / "nbgrader_config.py").exists():
        config.write_text(CONFIG, "utf-8")
    owners: dict[tuple[str, str], Path] = {}
    for file in _files(handed_in):
        try:
            cells = _read_cells(handed_in / file)
            lesson = _lesson_of(cells, lessons)
        except WarplabError as error:
            yield Receipt(file, problem=f"not collected: {error}")
            continue
        student = wanted = _student(file, lesson.name)
        while (student.casefold(), lesson.name) in owners:
            student += "_again"
        clash = owners.get((wanted.casefold(), lesson.name))
        owners[student.casefold(), lesson.name] = file
        _write(course / "source" / lesson.name, lesson, [])
        if _write(course / "submitted" / student / lesson.name, lesson, cells):
            # Otherwise nbgrader would keep the marks of an earlier version.
            _remove(course / "autograded" / student / lesson.name)
        yield Receipt(file, student, lesson.name, f"{clash} is also {wanted}'s" if clash else "")


def _files(folder: Path) -> list[Path]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        path for path in found if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    )


def _read_cells(path: Path) -> list[NotebookNode]:
    """The text of a notebook's cells. Whatever else an editor saved could stop nbgrader."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise WarplabError(f"it is over {MAX_BYTES // 10**6} MB. Clear its outputs.")
        makers = {"code": new_code_cell, "markdown": new_markdown_cell}
        return [
            makers[cell["cell_type"]](_text(cell["source"]))
            for cell in json.loads(path.read_bytes())["cells"]
            if cell["cell_type"] in makers and not _is_check(cell)
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise WarplabError(f"it is not a notebook ({type(error).__name__}: {error}).") from None


def _text(source: str | list[str]) -> str:
    # JSON can hold half of an emoji, which no file can.
    return "".join(source).replace("\r\n", "\n").encode(errors="replace").decode()


def _lesson_of(cells: list[NotebookNode], lessons: list[Lesson]) -> Lesson:
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    lesson = max(lessons, key=lambda lesson: lesson.exercises_in(code))
    if not lesson.exercises_in(code):
        raise WarplabError("it defines none of the exercises' kernels.")
    return lesson


def _student(file: Path, lesson: str) -> str:
    """The file's path without the lesson's name, in characters safe in a glob and a CSV."""
    whole = unicodedata.normalize("NFC", file.with_suffix("").as_posix())
    words = re.findall(r"[^\W_]+", whole.replace(lesson, " ")) or [lesson]
    return "_".join(words)[:60]


def _write(folder: Path, lesson: Lesson, cells: list[NotebookNode]) -> bool:
    """The cells, then the lesson's own checks. Returns whether the file has changed."""
    cells = cells + [
        new_code_cell(CHECK.format(name), metadata=check.metadata)
        for name, check in lesson.checks.items()
    ]
    for number, cell in enumerate(cells):
        cell["id"] = f"cell-{number}"
        if cell["source"] in lesson.shows:
            cell["metadata"] = SKIP
    text = nbformat.writes(new_notebook(cells=cells, metadata=KERNEL))
    path = folder / f"{lesson.name}.ipynb"
    if path.exists() and path.read_text("utf-8") == text:
        return False
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return True


def _remove(folder: Path) -> None:
    if folder.exists():
        for path in folder.rglob("*"):
            path.chmod(0o700)  # nbgrader leaves them read-only, which Windows will not delete
        shutil.rmtree(folder)


def _grade_id(cell: NotebookNode) -> str:
    return str(cell.get("metadata", {}).get("nbgrader", {}).get("grade_id", ""))


def _is_check(cell: NotebookNode) -> bool:
    return _grade_id(cell).startswith("check-")
