"""Changes a signal's rate by a bank of decimating filters.

Output m is the sum over k of x[k] * h[m * down + start - k * up]. Write m = q * up + r, and call r
the *phase*. Then the output is sample q * down of x convolved with

    g_r[j] = h[j * up + r * down + start],

where j may be negative. So each phase is a template of a bank, and `decimate` is `down`.

The phases' taps start up to `down` samples apart, so the whole bank has some up * down of them.
Where that is too much, each group of neighbouring phases takes a job. Such a group reads only a
short stretch of every `down` samples, and just those stretches are sent, end to end.
"""

from typing import NamedTuple

import numpy as np

from ._signal_convolve import MOST_SPECTRUM_POINTS, spectrum_points
from ._signal_samples import Samples, new_array
from ._spec import Array, float_type

_MOST_DECIMATION = 16_384  # the daemon's limit
# Where there are several jobs anyway, smaller groups have fewer zeros to multiply.
_SHARE_OF_A_GROUP = 16


def _decimated(signal: Samples, bank: Array, mode: str, step: int, is_double: bool) -> Array:
    """Every so many outputs of each filter. A view skips those that the daemon cannot."""
    part = next(each for each in range(min(step, _MOST_DECIMATION), 0, -1) if step % each == 0)
    result = signal.run("convolve", is_double, axes=(1,), filter=bank, mode=mode, decimate=part)
    return result[:, :, :: step // part]


class Polyphase(NamedTuple):
    """`up` and `down` have no common factor."""

    taps: Array
    up: int
    down: int
    start: int
    outputs: int

    @property
    def phases(self) -> int:
        return min(self.up, self.outputs)

    @property
    def rounds(self) -> int:
        """The outputs of phase 0."""
        return -(-self.outputs // self.up)

    @property
    def is_one_plain_job(self) -> bool:
        is_whole = self._group() == self.phases and self.down <= _MOST_DECIMATION
        return is_whole and not self._skips_samples(self.phases)

    def _span(self, group: int) -> int:
        """The samples that one round of so many phases reads."""
        return ((group - 1) * self.down + len(self.taps) - 1) // self.up + 1

    def _skips_samples(self, group: int) -> bool:
        return 4 * self._span(group) <= self.down

    def _group(self) -> int:
        """The phases of a job."""
        group, most = self.phases, MOST_SPECTRUM_POINTS
        while group > 1:
            span = self._span(group)
            stride = span if self._skips_samples(group) else self.down
            if group * spectrum_points(span + stride, stride) <= most:
                break
            group, most = -(-group // 2), MOST_SPECTRUM_POINTS // _SHARE_OF_A_GROUP
        return group

    def _newest(self, phases: range) -> int:
        """The last sample that their first round reads."""
        return (phases[-1] * self.down + self.start) // self.up

    def _bank(self, phases: range, span: int) -> Array:
        """Tap 0 of each is for the newest sample."""
        firsts = np.arange(phases.start, phases.stop) * self.down + self.start
        places = firsts[:, np.newaxis] + (np.arange(span) - self._newest(phases)) * self.up
        is_tap = (places >= 0) & (places < len(self.taps))
        return np.where(is_tap, self.taps.take(places, mode="clip"), self.taps.dtype.type(0))

    def _filter_all(self, rows: Samples, phases: range, span: int, is_double: bool) -> Array:
        newest = self._newest(phases)
        delay = -newest % self.down  # brings the first output to a multiple of `down`
        last = newest + (self.rounds - 1) * self.down
        missing = max(0, last + 2 - rows.shape[1] - span)  # a phase may end after the samples do
        bank = np.pad(self._bank(phases, span), ((0, 0), (delay, missing)))
        result = _decimated(rows, bank, "full", self.down, is_double)
        first = (newest + delay) // self.down
        return result[:, :, first : first + self.rounds]

    def _filter_stretches(self, padded: Array, phases: range, span: int, is_double: bool) -> Array:
        before, _, after = padded.shape
        step, first = self._step(span), self._newest(phases)
        rounds = padded[:, first : first + self.rounds * step].reshape(before, -1, step, after)
        stretches = Samples(rounds[:, :, :span].reshape(before, -1, after))
        return _decimated(stretches, self._bank(phases, span), "valid", span, is_double)

    def _step(self, span: int) -> int:
        """From one stretch to the next. `down` may be far longer than a signal of one round."""
        return self.down if self.rounds > 1 else span

    def _padded(self, rows: Samples, span: int) -> Array:
        """The stretch that ends with sample k starts at k here."""
        values = rows.raw if rows.is_plain else rows.values()
        before, length, after = values.shape
        needed = self._newest(range(self.phases)) + self.rounds * self._step(span)
        padded = new_array((before, max(needed, span - 1 + length), after), values.dtype, values)
        padded[:, : span - 1] = padded[:, span - 1 + length :] = 0
        padded[:, span - 1 : span - 1 + length] = values
        return padded

    def run(self, rows: Samples, is_double: bool) -> Array:
        """Along the middle one of three axes. The taps have the job's precision."""
        group, (before, _, after) = self._group(), rows.shape
        span, padded = self._span(group), None
        if self._skips_samples(group):
            span = 1 << (span - 1).bit_length()  # the FFT's length is a multiple of it
            padded = self._padded(rows, span)
        dtype = float_type(is_double, rows.is_complex or self.taps.dtype.kind == "c")
        whole_rounds, rest = divmod(self.outputs, self.phases)
        result = None
        for first in range(0, self.phases, group):
            phases = range(first, min(first + group, self.phases))
            by_phase = (
                self._filter_all(rows, phases, span, is_double)
                if padded is None
                else self._filter_stretches(padded, phases, span, is_double)
            )
            part = np.moveaxis(by_phase, 1, 2)
            if self.phases == 1:
                return part[:, :, 0]
            if result is None:
                result = new_array((before, self.outputs, after), dtype, part)
            body = result[:, : self.outputs - rest].reshape(
                before, whole_rounds, self.phases, after
            )
            body[:, :, phases.start : phases.stop] = part[:, :whole_rounds]
            if (left := min(rest, phases.stop) - first) > 0:
                at = self.outputs - rest + first
                result[:, at : at + left] = part[:, -1, :left]
        assert result is not None
        return result
