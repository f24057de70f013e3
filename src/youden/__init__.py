"""Run LLM judges, check them against expert labels, and correct for their errors."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from youden.jobs.correct import correct
else:

    def __getattr__(name):
        # Imported at first use, since every command imports this package and most need no numpy.
        if name != "correct":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from youden.jobs.correct import correct

        return correct

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = ["correct"]
