"""The channels that several recordings share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skxfer._utils.sensors import IN_MILLIMETRES, QUANTITIES, match_channels
from skxfer.signal._collection import map_recordings
from skxfer.signal._recording import Recording


@dataclass(frozen=True)
class ChannelLayout:
    """The order, names and units of the channels that become columns."""

    names: Sequence[str] | None
    units: Sequence[str | None]

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        """Take the channels of the recording with the fewest, each in its first stated unit."""
        model = min(recordings, key=lambda r: (len(r.channels), r.channel_names is None))
        layout = cls(model.channel_names, model.units)
        units = map_recordings(lambda r: [r.units[i] for i in layout._places(r)], recordings)
        first = [next(filter(None, stated), None) for stated in zip(*units, strict=True)]
        return cls(model.channel_names, first)

    def select(self, recording: Recording) -> Recording:
        """Return the recording with just these channels, in their order and their units."""
        places = self._places(recording)
        units, gains = [recording.units[place] for place in places], np.ones(len(places))
        for index, (own, wanted) in enumerate(zip(units, self.units, strict=True)):
            # An acceleration and a velocity are different sensors, and stay as they are.
            if own and wanted and QUANTITIES[own] == QUANTITIES[wanted]:
                gains[index] = IN_MILLIMETRES[own] / IN_MILLIMETRES[wanted]
                units[index] = wanted
        if places == list(range(len(recording.channels))) and np.all(gains == 1):
            return recording
        signal = recording.channels[places].T * gains.astype(recording.signal.dtype)
        return replace(recording, signal=signal, unit=units, channel_names=self.names)

    def _places(self, recording: Recording) -> list[int]:
        own, count = recording.channel_names, len(recording.channels)
        found = match_channels(self.names, len(self.units), own, count)
        if not found:
            raise ValueError(
                f"It has {count} channel(s) where others have {len(self.units)}. Give all "
                "recordings the same channels, or channel_names to match them by."
            )
        if missing := [name for i, name in enumerate(self.names or ()) if i not in found]:
            raise ValueError(
                f"It lacks the channels {missing}, and has {list(own or ())}. Give the same "
                "channel_names to all recordings, or none to match them by position."
            )
        return list(found.values())
