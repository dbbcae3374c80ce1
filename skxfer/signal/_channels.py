"""The channels that several recordings share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skxfer.signal._collection import map_recordings
from skxfer.signal._recording import Recording
from skxfer.signal._velocity import IN_MILLIMETRES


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
            if own and wanted and IN_MILLIMETRES[own][1] == IN_MILLIMETRES[wanted][1]:
                gains[index] = IN_MILLIMETRES[own][0] / IN_MILLIMETRES[wanted][0]
                units[index] = wanted
        if places == list(range(len(recording.channels))) and np.all(gains == 1):
            return recording
        signal = recording.channels[places].T * gains.astype(recording.signal.dtype)
        return replace(recording, signal=signal, unit=units, channel_names=self.names)

    def _places(self, recording: Recording) -> list[int]:
        own, count = recording.channel_names or (), len(recording.channels)
        folded = {name.casefold(): place for place, name in enumerate(own)}
        found = {
            name: own.index(name) if name in own else folded[name.casefold()]
            for name in self.names or ()
            if name.casefold() in folded
        }
        # Some formats name the channels of each file differently, which leaves only the position.
        if found:
            if missing := [name for name in self.names or () if name not in found]:
                raise ValueError(
                    f"It lacks the channels {missing}, and has {list(own)}. Give the same "
                    "channel_names to all recordings, or none to match them by position."
                )
            return list(found.values())
        if count != len(self.units):
            raise ValueError(
                f"It has {count} channel(s) where others have {len(self.units)}. Give all "
                "recordings the same channels, or channel_names to match them by."
            )
        return list(range(count))
