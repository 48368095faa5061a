# SPDX-License-Identifier: MIT
"""The folder that 'tieremu study --out' writes: study.json, and runs/NNNN/trial.json.

A block is a few runs that one node made in a row, with one all-local baseline among them. Only
runs of one block are compared. A block that is resumed on another node goes on under another
number, with a baseline of its own.

Self-tests are in calibrations/NNNN/, with an outcome.json. They take no run's number.
"""

from __future__ import annotations

import json
import os
from dataclasses import MISSING, asdict, dataclass, field, fields
from typing import Any

from tieremu.messages import Failure

SCHEMA = 1
STUDY_FILE = "study.json"
TRIAL_FILE = "trial.json"
RUNS_FOLDER = "runs"
CALIBRATIONS_FOLDER = "calibrations"
OUTCOME_FILE = "outcome.json"
STDOUT_FILE, STDERR_FILE = "stdout.txt", "stderr.txt"

FOOTPRINT, BASELINE, POINT, SEARCH = "footprint", "baseline", "point", "search"
INTERLEAVE, IC, PROFILE = "interleave", "ic", "profile"
# The other roles are watched as they run, or warm the caches, so their times say nothing.
TIMED_ROLES = (BASELINE, POINT, SEARCH, INTERLEAVE)
OK, FAILED, TIMEOUT = "ok", "failed", "timeout"
# A search tries the shares 0/20 to 19/20, and halves what is left of them each time.
SEARCH_STEPS = 20


@dataclass
class Merit:
    # None for wall time.
    pattern: str | None = None
    better: str = "lower"
    unit: str | None = "s"


@dataclass
class Found:
    """Where one search of --find-local ended. Slowdowns are ratios: 1.05 is 5% slower."""

    param: dict[str, str]
    mode: str
    latency: str | None
    loi: float | str | None
    # The least share that was tried and met the limit. It is 1 if none did, and None on failure.
    local_share: float | None
    local_bytes: int | None = None
    slowdown: float | None = None
    slowdown_low: float | None = None
    slowdown_high: float | None = None
    # Whether an interval that the answer rests on holds the limit.
    within_noise: bool = False
    # The greatest share that is clearly over the limit, and the least that is clearly under it.
    share_low: float | None = None
    share_high: float | None = None
    reason: str | None = None
    # Whether a calibration's error alone holds the limit at a share, so repeats cannot help.
    within_calibration_error: bool = False
    # False if it ended at a share whose runs did not get their latency.
    latency_emulated: bool = True
    variant: dict[str, str] = field(default_factory=dict)

    @property
    def certain(self) -> bool:
        """Whether the intervals leave no other share that the search could have answered."""
        above = 1 if self.share_high is None else self.share_high
        if self.local_share != above:
            return False
        if self.share_low is None:
            return above == 0
        return above - self.share_low < 1.5 / SEARCH_STEPS


@dataclass
class FindLocal:
    limit_percent: float
    # One for each parameter set, mode, latency, variant and LoI. None until the searches are done.
    results: list[Found] | None = None


@dataclass
class BestRatio:
    """Where one search of --find-interleave ended."""

    param: dict[str, str]
    variant: dict[str, str]
    local: str
    latency: str | None
    loi: float | str | None
    # None if first touch seemed best, and on failure.
    ratio: str | None = None
    # Against first touch, in runs that had no part in the choice.
    time_ratio: float | None = None
    time_ratio_low: float | None = None
    time_ratio_high: float | None = None
    reason: str | None = None


@dataclass
class Study:
    command: list[str]
    invocation: list[str]
    settings: dict[str, Any]
    merit: Merit
    # With a search, an upper bound.
    planned_runs: int
    find_local: FindLocal | None = None
    version: str = ""
    schema: int = SCHEMA
    # None until the searches of --find-interleave are done.
    best_ratios: list[BestRatio] | None = None


@dataclass
class Trial:
    role: str
    # None for a role that is not timed.
    block: int | None
    node: str
    state: str
    param: dict[str, str] = field(default_factory=dict)
    mode: str = "direct"
    local: str = "max"
    # None if there is no limit, or the footprint is not known. A baseline has 1.
    local_share: float | None = None
    local_bytes: int | None = None
    footprint_bytes: int | None = None
    # None if it came from a tier file; latency_ns is then the file's.
    latency: str | None = None
    latency_ns: int | None = None
    latency_is_extra: bool = False
    loi: float | str | None = None
    # Of a LoI that changes at random.
    seed: int | None = None
    repeat: int = 0
    reason: str | None = None
    # The figure of merit, which is wall_s unless the study has a pattern. None unless ok.
    merit: float | None = None
    wall_s: float | None = None
    # False if 'run' refused it, so that the program never started. A resumed study tries it again.
    started: bool = True
    # The swept flags, and those of the run in its block that it is held against, if any.
    variant: dict[str, str] = field(default_factory=dict)
    reference: dict[str, str] | None = None
    # The run's result folder. It is not stored.
    folder: str = ""

    @property
    def counts(self) -> bool:
        """Whether its merit may go into a slowdown."""
        return self.role in TIMED_ROLES and self.state == OK and bool(self.merit)


@dataclass
class Calibrated:
    """How the self-test of one set of parameters ended."""

    param: dict[str, str]
    node: str
    # A self-test that is ok may still not be usable.
    state: str
    usable: bool = False
    reason: str | None = None
    # It is not stored.
    folder: str = ""


_KINDS: dict[str, tuple[type, ...]] = {
    "str": (str,),
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "None": (type(None),),
    "list": (list,),
    "dict": (dict,),
    "Merit": (dict,),
    "FindLocal": (dict,),
}


def _shape(record: type) -> list[tuple[str, bool, set[type], bool]]:
    """For each field: its name, whether it must be there, its types, and whether it holds texts."""
    return [
        (
            item.name,
            item.default is MISSING and item.default_factory is MISSING,
            {kind for name in str(item.type).split(" | ") for kind in _KINDS[name.split("[")[0]]},
            str(item.type).startswith(("list[str]", "dict[str, str]")),
        )
        for item in fields(record)
    ]


# A misspelt one would leave a run out of the slowdowns, in silence.
_CHOICES = {"role": (FOOTPRINT, *TIMED_ROLES, IC, PROFILE), "state": (OK, FAILED, TIMEOUT)}
_SHAPES: dict[type, list[tuple[str, bool, set[type], bool]]] = {
    record: _shape(record)
    for record in (Merit, Found, FindLocal, BestRatio, Study, Trial, Calibrated)
}


def _damaged(path: str, cause: str) -> Failure:
    return Failure(f"{path}: {cause}; give the file as it was written")


def _checked(record: type, data: object, path: str) -> dict[str, Any]:
    """Returns the members of data that the record has."""
    if not isinstance(data, dict):
        raise _damaged(path, f"it has no {record.__name__.lower()}")
    members = {}
    for name, required, kinds, of_texts in _SHAPES[record]:
        if name not in data:
            if required:
                raise _damaged(path, f"it has no {name}")
            continue
        value = members[name] = data[name]
        if type(value) not in kinds:
            raise _damaged(path, f"{name} is of the wrong kind")
        if type(value) in (int, float) and not 0 <= value < 1e300:
            raise _damaged(path, f"{name} is out of range")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise _damaged(path, f"{name} is none of {', '.join(_CHOICES[name])}")
        items = (value.values() if type(value) is dict else value) if of_texts and value else ()
        if not all(type(item) is str for item in items):
            raise _damaged(path, f"{name} holds something that is not text")
    return members


def _load(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            return json.loads(file.read())
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}; name a study that you can read") from error
    except (ValueError, RecursionError) as error:
        raise _damaged(path, "not valid JSON") from error


def save_json(path: str, data: object) -> None:
    """Neither a reader nor a crash finds half of the file."""
    draft = f"{path}.new"
    try:
        with open(draft, "w", encoding="ascii") as file:
            file.write(json.dumps(data, indent=2, allow_nan=False) + "\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise Failure(
            f"cannot write {path}: {error.strerror}; mend that, and run the same command again"
        ) from error


def is_study(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, STUDY_FILE))


def run_folder(folder: str, number: int) -> str:
    return os.path.join(folder, RUNS_FOLDER, f"{number:04d}")


def calibration_folder(folder: str, number: int) -> str:
    return os.path.join(folder, CALIBRATIONS_FOLDER, f"{number:04d}")


def read_study(folder: str) -> Study:
    path = os.path.join(folder, STUDY_FILE)
    data = _load(path)
    schema = data.get("schema") if isinstance(data, dict) else None
    if not isinstance(schema, int):
        raise _damaged(path, "it has no schema")
    if schema > SCHEMA:
        raise Failure(f"{path}: schema {schema} is newer than {SCHEMA}; use a newer tieremu")
    members = _checked(Study, data, path)
    members["merit"] = Merit(**_checked(Merit, members["merit"], path))
    if members["merit"].better not in ("lower", "higher"):
        raise _damaged(path, "better is neither lower nor higher")
    if members.get("find_local") is not None:
        search = _checked(FindLocal, members["find_local"], path)
        if search.get("results") is not None:
            search["results"] = [Found(**_checked(Found, one, path)) for one in search["results"]]
        members["find_local"] = FindLocal(**search)
    if (best := members.get("best_ratios")) is not None:
        members["best_ratios"] = [BestRatio(**_checked(BestRatio, one, path)) for one in best]
    return Study(**members)


def write_study(folder: str, study: Study) -> None:
    save_json(os.path.join(folder, STUDY_FILE), {"schema": study.schema, **asdict(study)})


def read_trial(folder: str, name: str = TRIAL_FILE) -> Trial | None:
    """Returns None for a run that has not been finished."""
    path = os.path.join(folder, name)
    if not os.path.lexists(path):
        return None
    return Trial(**{**_checked(Trial, _load(path), path), "folder": folder})


def write_trial(trial: Trial) -> None:
    data = asdict(trial)
    save_json(os.path.join(data.pop("folder"), TRIAL_FILE), data)


def numbered(folder: str, kind: str) -> list[str]:
    """The folders of a study's runs or calibrations, by their numbers."""
    parent = os.path.join(folder, kind)
    try:
        names = sorted(filter(str.isdecimal, os.listdir(parent)), key=int)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Failure(f"{parent}: {error.strerror}; name a study that you can read") from error
    return [os.path.join(parent, name) for name in names]


def read_trials(folder: str) -> list[Trial]:
    """Returns the finished runs of a study, failed ones too, by their numbers."""
    return [trial for run in numbered(folder, RUNS_FOLDER) if (trial := read_trial(run))]


def read_calibrated(folder: str, name: str = OUTCOME_FILE) -> Calibrated | None:
    """Returns None for a self-test that has not been finished."""
    path = os.path.join(folder, name)
    if not os.path.lexists(path):
        return None
    return Calibrated(**{**_checked(Calibrated, _load(path), path), "folder": folder})


def write_calibrated(calibrated: Calibrated) -> None:
    data = asdict(calibrated)
    save_json(os.path.join(data.pop("folder"), OUTCOME_FILE), data)


def read_calibrations(folder: str) -> list[Calibrated]:
    found = map(read_calibrated, numbered(folder, CALIBRATIONS_FOLDER))
    return [calibrated for calibrated in found if calibrated]
