"""A caller's mistakes. A kernel's misbehaviour is a `Result`, never one of these."""


class WarplabError(Exception):
    """An error whose message says all there is to say."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through code that the learner did not write.
        return f"{type(self).__name__}: {self}".splitlines()


class LaunchError(WarplabError, ValueError):
    """A launch size or an option that no GPU would accept."""


class ArgumentError(WarplabError, TypeError):
    """A kernel argument of the wrong kind, or the wrong number of them."""


class CompileError(WarplabError):
    """Numba could not compile the kernel."""

    original: Exception | None = None  # Numba's own, long error


class UnsupportedError(WarplabError, NotImplementedError):
    """Valid CUDA that this back end cannot run."""


class BackendError(WarplabError, RuntimeError):
    """The back end that was asked for cannot be used here."""
