# SPDX-License-Identifier: MIT
"""The runs that settings come to, with their numbers and their order. It is the same each time."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, product
from typing import NamedTuple, TypeVar, Union

from tieremu.messages import UsageError
from tieremu.study import variants
from tieremu.study.records import (
    BASELINE,
    FOOTPRINT,
    IC,
    INTERLEAVE,
    POINT,
    PROFILE,
    SEARCH,
    SEARCH_STEPS,
)
from tieremu.study.settings import DIRECT, Settings
from tieremu.study.variants import Variant

MAX_RUNS = 10_000
# More would save few runs, and put a point further in time from its baseline.
POINTS_A_BASELINE = 4
SEARCH_PROBES = SEARCH_STEPS.bit_length()
# A stream that is held by either tier's bandwidth loses about 3% at the nearest 32nd.
RATIO_STEPS = 32
RATIO_PROBES = 7
# A run at the best ratio, one by first touch, and a baseline.
_CHECK_RUNS = 3

_T = TypeVar("_T")


@dataclass
class Step:
    """One planned run. With only a role and parameters, it has no limits."""

    role: str
    param: dict[str, str]
    mode: str = DIRECT
    local: str = "max"
    share: float | None = None
    size: int | None = None
    # None for the tier file's.
    latency: str | None = "+0ns"
    loi: float | str | None = None
    seed: int | None = None
    repeat: int = 0
    number: int = 0
    variant: Variant = field(default_factory=dict)
    # That of its like in the block, which it is held against.
    reference: Variant | None = None

    def describe(self) -> str:
        parts = [f"{name}={value}" for name, value in self.param.items()]
        if self.role != POINT:
            parts.insert(0, self.role)
        if self.role not in (FOOTPRINT, BASELINE):
            parts += [variants.as_typed(self.variant.items())] if self.variant else []
            parts.append(f"{self.local} local")
            parts += [self.mode] if self.mode != DIRECT else []
            parts += [self.latency] if self.latency else []
            parts += [f"LoI {loi_text(self.loi)}"] if self.loi is not None else []
        return ", ".join(parts)


class Block(NamedTuple):
    # None for a single run that is compared with nothing.
    number: int | None
    steps: list[Step]

    def references(self, step: Step) -> list[Step]:
        """The runs that a step is compared with: the baseline, its like at LoI 0, its reference."""
        likes = [replace(step, loi=0.0, seed=None, number=0)]
        if step.reference is not None:
            likes.append(replace(step, variant=step.reference, reference=None, number=0))
        return [
            other
            for other in self.steps
            if other.role == BASELINE or replace(other, number=0) in likes
        ]


class Search(NamedTuple):
    """Has numbers for the pairs at each share or ratio, though it will try only a few."""

    point: Step
    first_run: int
    first_block: int


class Calibration(NamedTuple):
    """The self-test of one set of parameters."""

    number: int
    param: dict[str, str]

    def describe(self) -> str:
        return ", ".join(["self-test", *(f"{name}={value}" for name, value in self.param.items())])


Task = Union[Block, Search, Calibration]


def loi_text(loi: float | str) -> str:
    return loi if isinstance(loi, str) else f"{loi:.10f}".rstrip("0").rstrip(".")


def ratio_at(place: int) -> str:
    """Of local to remote pages, with so many RATIO_STEPS remote."""
    divisor = math.gcd(place, RATIO_STEPS)
    return f"{(RATIO_STEPS - place) // divisor}:{place // divisor}"


def steps_of(blocks: Iterable[Block]) -> Iterator[Step]:
    return (step for block in blocks for step in block.steps)


class Plan:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._lois: list[float | str | None] = [*settings.loi] or [None]
        self.latencies: list[str | None] = [*settings.latency] or [None]
        self._swept = settings.swept or {}
        self._ratio_caps = settings.local if settings.sweeps else {"max": (None, None)}
        self.runs = self._count_runs()
        if self.runs > MAX_RUNS:
            raise UsageError(
                f"that is {self.runs:,} runs, and the limit is {MAX_RUNS:,}; "
                "give fewer values or a lower --repeat, or make several studies"
            )
        self.variants = variants.variants(self._swept)
        names = settings.param
        self.params = [dict(zip(names, values)) for values in product(*names.values())]
        unmeasured = [] if settings.footprint_bytes else self.params
        self.footprints = [Block(None, [self._unlimited(FOOTPRINT, one)]) for one in unmeasured]
        self.blocks = [*self._sweep(), *self._extras()]

        numbers = count(1)
        for step in steps_of([*self.footprints, *self.blocks]):
            step.number = next(numbers)
        run, block = next(numbers), sum(block.number is not None for block in self.blocks) + 1
        self.searches = []
        for point in self._searched():
            self.searches.append(Search(point, run, block))
            places, checks = (SEARCH_STEPS, 0) if point.role == SEARCH else (RATIO_STEPS, 1)
            block += settings.repeat * (places + checks)
            run += settings.repeat * (2 * places + _CHECK_RUNS * checks)
        # A block that goes on on another node adds these to its numbers.
        self.run_stride, self.block_stride = run - 1, block - 1
        timed = [*steps_of(self.blocks), *(search.point for search in self.searches)]
        calibrated = self.params if any(map(self.takes_calibration, timed)) else []
        self.calibrations = [Calibration(*pair) for pair in enumerate(calibrated, 1)]
        # A Slurm job is given places in this list. It is not the order of the work.
        self.tasks: list[Task] = [*self.footprints, *self.blocks, *self.searches]
        self.tasks += self.calibrations

    def _searched(self) -> Iterator[Step]:
        settings = self.settings
        for param, mode, latency, variant, loi in product(
            self.params if settings.find_local_percent else [],
            settings.mode,
            self.latencies,
            self.variants,
            self._lois,
        ):
            yield Step(SEARCH, param, mode, latency=latency, loi=loi, variant=variant)
        for param, (local, (share, size)), latency, device, loi in product(
            self.params if settings.find_interleave else [],
            self._ratio_caps.items(),
            self.latencies,
            variants.devices(self._swept),
            self._lois,
        ):
            yield Step(INTERLEAVE, param, DIRECT, local, share, size, latency, loi, variant=device)

    def takes_calibration(self, step: Step) -> bool:
        """A profile has another sensor than the self-test."""
        settings = self.settings
        if (
            not settings.calibrate
            or step.role in (FOOTPRINT, BASELINE, PROFILE, IC)
            or step.mode != DIRECT
        ):
            return False
        return bool(
            settings.latency[step.latency] if step.latency else settings.latency_of(step.variant)
        )

    def _block_count(self, groups: int) -> int:
        return math.ceil(groups / max(1, POINTS_A_BASELINE // self._likes()))

    def _likes(self) -> int:
        """The runs of one cap and latency, which are compared and so share a block."""
        return len(self._lois) * variants.count_variants(self._swept)

    def _count_runs(self) -> int:
        settings = self.settings
        caps = len(settings.mode) * len(settings.local)
        groups = caps * len(self.latencies) * settings.sweeps
        runs = settings.repeat * (groups * self._likes() + self._block_count(groups))
        runs += caps * (settings.profile + settings.ic) + (not settings.footprint_bytes)
        if settings.find_local_percent:
            searches = len(settings.mode) * len(self.latencies) * self._likes()
            runs += searches * SEARCH_PROBES * settings.repeat * 2
        if settings.find_interleave:
            searches = len(self._ratio_caps) * len(self.latencies) * len(self._lois)
            searches *= variants.count_devices(self._swept)
            runs += searches * settings.repeat * (2 * RATIO_PROBES + _CHECK_RUNS)
        return runs * math.prod(map(len, settings.param.values()))

    def _random(self, *purpose: object) -> random.Random:
        return random.Random(repr((self.settings.seed, *purpose)))

    def _shuffled(self, items: Iterable[_T], *purpose: object) -> list[_T]:
        """Python promises the same numbers in each version for random(), and not for shuffle()."""
        source = self._random(*purpose)
        return sorted(items, key=lambda _: source.random())

    def _unlimited(self, role: str, param: dict[str, str], repeat: int = 0) -> Step:
        return Step(role, param, loi=self._lois[0], repeat=repeat)

    def _repeated(self, step: Step, loi: float | str | None, repeat: int) -> Step:
        """The ranges of one repeat share a seed, so that they rise and fall together."""
        seed = 1 + int(self._random("loi", repeat).random() * 1e9) if isinstance(loi, str) else None
        return replace(step, loi=loi, seed=seed, repeat=repeat)

    def points(self, role: str, param: dict[str, str], latencies: list[str | None]) -> list[Step]:
        return [
            Step(
                role,
                param,
                mode,
                local,
                share,
                size,
                latency,
                self._lois[0],
                variant=self.variants[0],
            )
            for mode in self.settings.mode
            for local, (share, size) in self.settings.local.items()
            for latency in latencies
        ]

    def _varied(self, point: Step) -> list[Step]:
        others = self.variants[1:]
        return [point, *(replace(point, variant=one, reference=point.variant) for one in others)]

    def _sweep(self) -> Iterator[Block]:
        """Each repeat is whole before the next, so a study that is cut short has every point."""
        numbers = count(1)
        for repeat in range(self.settings.repeat * self.settings.sweeps):
            blocks = []
            for place, param in enumerate(self.params):
                points = self._shuffled(self.points(POINT, param, self.latencies), repeat, place)
                parts = self._block_count(len(points))
                for part in range(parts):
                    likes = (one for point in points[part::parts] for one in self._varied(point))
                    pairs = product(likes, self._lois)
                    steps = [self._repeated(point, loi, repeat) for point, loi in pairs]
                    steps.append(self._unlimited(BASELINE, param, repeat))
                    blocks.append(self._shuffled(steps, repeat, place, part))
            for steps in self._shuffled(blocks, repeat):
                yield Block(next(numbers), steps)

    def _extras(self) -> Iterator[Block]:
        roles = [PROFILE] * self.settings.profile + [IC] * self.settings.ic
        for role, param in product(roles, self.params):
            for step in self.points(role, param, self.latencies[:1]):
                yield Block(None, [replace(step, loi=None) if role == IC else step])

    def _search_blocks(self, search: Search, place: int, points: list[Step]) -> list[Block]:
        """Each place before this one has numbers for a pair in each repeat."""
        blocks = []
        before = place * self.settings.repeat
        for repeat in range(self.settings.repeat):
            steps = [self._repeated(point, point.loi, repeat) for point in points]
            steps.append(self._unlimited(BASELINE, search.point.param, repeat))
            number = search.first_block + before + repeat
            steps = self._shuffled(steps, "search", number)
            for run, step in enumerate(steps, search.first_run + 2 * before + len(steps) * repeat):
                step.number = run
            blocks.append(Block(number, steps))
        return blocks

    def probe(self, search: Search, place: int) -> list[Block]:
        """The pairs that try one share."""
        local, share = f"{100 * place // SEARCH_STEPS}%", place / SEARCH_STEPS
        return self._search_blocks(search, place, [replace(search.point, local=local, share=share)])

    def ratio_probe(self, search: Search, place: int) -> list[Block]:
        """The pairs that try one ratio. Place 0 is first touch."""
        variant = {**search.point.variant, **({"interleave": ratio_at(place)} if place else {})}
        return self._search_blocks(search, place, [replace(search.point, variant=variant)])

    def ratio_check(self, search: Search, place: int) -> list[Block]:
        """The blocks that hold one ratio against first touch."""
        plain = replace(search.point, role=POINT)
        variant = {**plain.variant, "interleave": ratio_at(place)}
        best = replace(plain, variant=variant, reference=plain.variant)
        return self._search_blocks(search, RATIO_STEPS, [plain, best])
