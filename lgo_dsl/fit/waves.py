"""The numbers that set the frequency and the phase of a sine or a cosine."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lgo_dsl.expression.compute import Floats
from lgo_dsl.fit.curve import Curve
from lgo_dsl.fit.structure import Shift, angles_in, learned_names, shifts_in

OVERSAMPLING = 8  # frequencies tried within the width of a peak
MOST_CYCLES = 2**15


@dataclass(frozen=True)
class Wave:
    """The angle runs through a number of cycles that goes as this power of the named number."""

    name: str
    power: float
    angle: Curve
    positions: Floats  # of each row along the angle, from 0 to 1

    def cycles(self, points: Floats) -> Floats:
        ends = np.array([self.positions.argmin(), self.positions.argmax()])
        return np.asarray(np.ptp(self.angle.values(points, ends), axis=-1) / (2 * np.pi))

    def tuned(self, points: Floats, cycles: Floats) -> Floats:
        """The number's value that gives each point so many cycles."""
        now = points[:, self.angle.names.index(self.name)]
        return np.asarray(now * (cycles / self.cycles(points)) ** (1 / self.power))

    @cached_property
    def most_cycles(self) -> float:
        """Nyquist's limit. Uneven rows have none, and there the shorter gaps stand for it."""
        gaps = np.diff(np.unique(self.positions.round(9)))
        return min(0.5 / float(np.quantile(gaps, 0.25)), MOST_CYCLES)

    def peaks(self, residual: Floats) -> Floats:
        """In cycles, from the strongest down. The rows are put on a fine grid, for an FFT."""
        cells = 1 << int(8 * self.most_cycles).bit_length()
        gridded = np.bincount((self.positions * cells).round().astype(int), residual)
        spectrum = np.abs(np.fft.rfft(gridded, OVERSAMPLING * cells))
        power = np.r_[0, spectrum[1 : int(OVERSAMPLING * self.most_cycles) + 1], 0]
        summits = 1 + np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
        return np.asarray(summits[np.argsort(-power[summits], kind="stable")] / OVERSAMPLING)


@np.errstate(all="ignore")
def waves_of(curve: Curve, point: Floats, names: Collection[str]) -> list[Wave]:
    """Found by doubling each number of each angle, at any point where the angle has a value."""
    waves: dict[str, Wave] = {}
    for angle in map(curve.part, angles_in(curve.expression)):
        for name in (name for name in learned_names(angle.expression) if name in names):
            doubled = np.where(np.array(curve.names) == name, 2 * point, point)
            before, after = (x - x.min() for x in angle.values(np.array([point, doubled])))
            power = round(float(np.log2(after.max() / before.max())), 4)
            positions = before / before.max()
            if power and np.allclose(positions, after / after.max(), atol=1e-6):
                waves.setdefault(name, Wave(name, power, angle, positions))
                break
    return list(waves.values())


@dataclass(frozen=True)
class Phase:
    shift: Shift
    angle: Curve

    def turn(self, point: Floats) -> float:
        """The change in the number that adds one cycle. NaN if none does."""
        slope = self.angle.slopes(point, [self.shift.name], slice(1))[1]
        return float(2 * np.pi / np.abs(slope.item() or np.nan))

    def middle(self, point: Floats) -> float:
        """Of its usual turn: about 0, but for the t0 of w * (t - t0), the rows' first."""
        name, total, slope = self.shift
        if total == self.angle.expression or len(learned_names(total)) > 1:
            return 0.0
        times = point[self.angle.names.index(name)] - self.angle.part(total).values(point) / slope
        return float(times.min() + self.turn(point) / 2)


def phases_of(curve: Curve) -> dict[str, Phase]:
    return {
        shift.name: Phase(shift, curve.part(angle))
        for angle in angles_in(curve.expression)
        for shift in shifts_in(angle)
    }
