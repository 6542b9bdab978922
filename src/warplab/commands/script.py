"""`python -m warplab script.py`: run a Numba CUDA program, and fail if any launch has a finding."""

import runpy
import sys
import traceback
from itertools import takewhile
from pathlib import Path

from warplab import dropin
from warplab.errors import WarplabError


def check_script(script: Path, arguments: list[str]) -> int:
    if not script.is_file():
        raise WarplabError(f"There is no file {script}.")
    # A GPU would run the kernels unchecked, and a pass would then mean nothing.
    dropin.install(backend="cpu", quiet=True)
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.resolve().parent))
    status = _run(script)
    # The tally also holds what the script caught or silenced.
    tally = dropin.tally
    sys.stdout.flush()
    print(f"warplab: {tally}", file=sys.stderr)
    return status or int(tally.failed > 0)


def _run(script: Path) -> int:
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except Exception as error:
        _report(error, script)
        return 1
    return 0


def _report(error: Exception, script: Path) -> None:
    """Show the traceback from the script on. Of warplab's own errors, the message says all."""
    first = error.__traceback__
    while first and first.tb_frame.f_code.co_filename != str(script):
        first = first.tb_next
    if not (render := getattr(error, "_render_traceback_", None)):
        traceback.print_exception(type(error), error, first)
        return
    frames = takewhile(
        lambda frame: Path(dropin.__file__).parents[1] not in Path(frame.filename).parents,
        traceback.extract_tb(first),
    )
    lines = ["Traceback (most recent call last):\n", *traceback.format_list(list(frames))]
    print("".join(lines) + "\n".join(render()), file=sys.stderr)
