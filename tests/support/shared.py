"""Public data and sample files that are not part of this repository."""

from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


def shared(relative):
    """A path under ../shared, read in place. The test is skipped where it is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}, which belongs to its authors and is not in this repository")
    return path
