"""Telling a bad endpoint from a bad item.

While the endpoint is in doubt, at the start or after a string of failures, calls go one at a time and each
takes a different item. One reply ends the doubt, so no item can hold up the rest.
"""

from youden.judges.calling.messages import Trouble

HEDGE_AFTER = 5.0  # seconds after which a call that hangs no longer holds up the next

_DOUBT_AFTER = 10  # failures in a row
_ITEMS_TO_TELL = 3
_LONGEST_TRIAL = 5  # items that the server turned down, which at least shows that it takes the key
_PATIENCE_AT_START = 3.0  # seconds, for an address at which nothing listens
_PATIENCE_WHEN_THROTTLED = 4  # times the usual, since a limit per minute takes a minute to clear


class Health:
    def __init__(self, patience: float, *, trial: bool, worked_before: bool) -> None:
        self._patience = patience
        self._worked_before = worked_before
        self._on_trial = trial
        self._turned_down = 0
        self._complaints = 0
        self._heard_at = -1.0
        self._failing_since = 0.0
        self.streak = 0

    @property
    def in_doubt(self) -> bool:
        return self._on_trial or self.streak >= _DOUBT_AFTER

    @property
    def troubled(self) -> bool:
        return bool(self.streak or self._turned_down)

    def answered(self, now: float) -> None:
        self._on_trial, self._worked_before = False, True
        self._heard_at, self.streak = now, 0
        self._turned_down = self._complaints = 0

    def turned_down(self, trouble: Trouble, now: float) -> bool:
        """The server would not take one item. Returns whether the set-up must be to blame."""
        self._heard_at, self.streak = now, 0
        self._turned_down += 1
        self._on_trial &= self._turned_down < _LONGEST_TRIAL
        if self._worked_before:
            # The same settings have been accepted, so one complaint about them is the item's doing.
            self._complaints += trouble is Trouble.SETUP
            return self._complaints >= _DOUBT_AFTER
        self._complaints += trouble is Trouble.REJECTED
        return trouble is Trouble.SETUP or self._complaints >= _ITEMS_TO_TELL

    def failed(self, started: float, now: float) -> None:
        # A call that hung while others were answered says nothing about the endpoint.
        if started > self._heard_at:
            if not self.streak:
                self._failing_since = now
            self.streak += 1

    def is_down(self, trouble: Trouble, now: float, *, untried_items: bool) -> bool:
        """When only items that have failed are left, the fault may be theirs: they use up their retries."""
        patience = self._patience
        if trouble is Trouble.THROTTLED:
            patience *= _PATIENCE_WHEN_THROTTLED
        elif trouble is Trouble.UNREACHABLE and self._on_trial:
            patience = min(patience, _PATIENCE_AT_START)
        telling = untried_items or self._on_trial or trouble is Trouble.UNREACHABLE
        return telling and self.streak >= _ITEMS_TO_TELL and now - self._failing_since >= patience
