"""Conversion of a video's timestamps to times that start at 0 and strictly increase."""

from fractions import Fraction

_MAX_JITTER = Fraction(1, 2)  # seconds; a longer step backward is a restart of the timestamps
_MAX_GAP = 10  # seconds; FFmpeg's own threshold for a discontinuity


class VideoClock:
    """Where a timestamp is missing or out of order, a frame starts when the previous one ends."""

    def __init__(self, allows_discontinuities: bool) -> None:
        """In formats that allow discontinuities, such as MPEG-TS, a long gap is a join and not a pause."""
        self._allows_discontinuities = allows_discontinuities
        self._offset: Fraction | None = None
        self._expected_time = Fraction(0)
        self._lower_bound = Fraction(-1)

    def compute_time(self, timestamp: Fraction | None, duration: Fraction) -> float:
        """The time of the next frame in presentation order. All values are in seconds."""
        time = self._expected_time
        if timestamp is not None:
            if self._offset is None or self._is_discontinuity(timestamp + self._offset):
                self._offset = time - timestamp
            if timestamp + self._offset > self._lower_bound:
                time = timestamp + self._offset
        # After an extrapolated time, a timestamp that is later only by rounding is not a new time.
        is_extrapolated = timestamp is None or time - timestamp != self._offset
        self._lower_bound = time + duration / 2 if is_extrapolated else time
        self._expected_time = time + duration
        return float(time)

    def _is_discontinuity(self, time: Fraction) -> bool:
        if self._allows_discontinuities and time > self._expected_time + _MAX_GAP:
            return True
        return time < self._lower_bound - _MAX_JITTER
