"""One timeline for all of a container's streams, though a broadcast's clock may be reset or wrap round."""

from typing import Any

STEP_BACK = 0.5  # seconds; less is jitter
LONGEST_BREAK = 3600  # All streams may pause for this long. A longer leap is another clock.


class Clock:
    """Follows the packets of all streams, so that a gap in the sound is known by the picture that goes on."""

    def __init__(self, start: float, may_reset: bool) -> None:
        self.reached = start  # by any stream
        self.may_reset = may_reset
        self.newest_shift = 0.0
        self.streams: dict[int, tuple[float, float]] = {}  # each one's shift, and its last time

    def follow(self, packet: Any) -> float:
        """Returns the seconds to add to the times of this packet's stream."""
        shift, last = self.streams.get(packet.stream_index, (self.newest_shift, None))
        stamp = packet.pts if packet.dts is None else packet.dts
        if stamp is None:
            return shift
        tick = float(packet.time_base)
        time = stamp * tick
        if self.may_reset:
            # Streams pass a reset one after another; the first sets the shift for all.
            if abs(time + self.newest_shift - self.reached) < abs(time + shift - self.reached):
                shift = self.newest_shift
            went_back = last is not None and time + shift < last - STEP_BACK
            if went_back or time + shift > self.reached + LONGEST_BREAK:
                shift = self.newest_shift = self.reached - time
            self.streams[packet.stream_index] = shift, time + shift
        end = (max(stamp, packet.pts or stamp) + (packet.duration or 0)) * tick  # Pictures are shown out of order.
        self.reached = max(self.reached, end + shift)
        return shift
