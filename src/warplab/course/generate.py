"""Make the learners' notebooks from the solved ones."""

import re
import textwrap
from pathlib import Path

import nbformat

from warplab.errors import WarplabError

SOLUTION = re.compile(r"^ *### BEGIN SOLUTION\n(.*?)^ *### END SOLUTION$\n?", re.M | re.S)
STARTER_LINE = re.compile(r"^( *)# was: (.*\n)", re.M)


def starter(source: str) -> str:
    """A cell with each solution replaced by the `# was:` lines inside it."""

    def replaced(solution: re.Match[str]) -> str:
        if not (lines := STARTER_LINE.findall(solution[1])):
            quoted = textwrap.indent(solution[0], "    ")
            raise WarplabError(f"This solution has no `# was:` line to start from:\n{quoted}")
        return "".join(indent + code for indent, code in lines)

    unsolved = SOLUTION.sub(replaced, source).rstrip("\n")
    if re.search(r"(BEGIN|END) SOLUTION", unsolved):
        raise WarplabError(f"BEGIN SOLUTION and END SOLUTION do not pair up in:\n{source}")
    return unsolved


def learners_copy(solved: Path) -> str:
    notebook = nbformat.read(solved, as_version=4)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(source=starter(cell.source), outputs=[], execution_count=None)
    return nbformat.writes(notebook) + "\n"


def generate(folder: Path) -> list[Path]:
    """Write into `folder` a learner's copy of each notebook in `folder`/solutions."""
    copies = {
        folder / solved.name: learners_copy(solved)
        for solved in sorted(folder.glob("solutions/*.ipynb"))
    }
    if not copies:
        raise WarplabError(f"{folder / 'solutions'} has no notebooks.")
    for path, text in copies.items():
        path.write_text(text, "utf-8", newline="\n")
    return list(copies)
