# SPDX-License-Identifier: MIT
"""The commands that make a step and a self-test, and the checks that they would pass."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace

from tieremu import dry_run
from tieremu.messages import Failure, UsageError
from tieremu.study.ledger import Ledger
from tieremu.study.plan import Plan, Step, loi_text
from tieremu.study.records import BASELINE, FOOTPRINT, IC, POINT, PROFILE
from tieremu.study.settings import PAGED, Settings, fill
from tieremu.study.variants import flags_of


def _ok_status(settings: Settings) -> list[str]:
    """For the verbs that would stop at a run that failed."""
    return [f"--ok-status={','.join(map(str, settings.ok_status))}"] if settings.ok_status else []


def flags(
    settings: Settings, step: Step, footprint: int | None, measured: str | None = None
) -> list[str]:
    """The cap and the latency are always there: in a Slurm step, 'run' would inherit them.

    Several ranks divide a size equally, and each takes its own footprint from the measured folder.
    """
    tier_ns = settings.latency_of(step.variant)
    chosen = {
        "mode": step.mode,
        "local": step.local,
        "latency": step.latency or (f"{tier_ns}ns" if tier_ns else "+0ns"),
    }
    names = ["cpus", "injector-cpus", "sensor", "link", "thp"]
    if step.role not in (FOOTPRINT, BASELINE):
        names += ["tier", "bandwidth", "curve", "peaks"]
        names += ["pool"] if step.mode == PAGED else ["page-cache", "reads"]
        if step.mode != PAGED and not settings.caps_files:
            chosen["page-cache"] = settings.page_cache
    if step.variant.get("policy") == "hot":
        names.append("policy-rate")
    if step.share is not None:
        chosen["footprint"] = f"{-(-footprint // settings.ranks)}B" if footprint else "measure"
        if measured and settings.ranks > 1:
            chosen["footprint"] = measured
    elif step.size and settings.ranks > 1:
        chosen["local"] = f"{step.size // settings.ranks}B"
    if step.loi is not None:
        chosen["loi"] = loi_text(step.loi)
    if step.seed is not None:
        chosen["seed"] = str(step.seed)
        names.append("loi-period")
    if step.role == PROFILE:
        # The pmu sensor would hold the counters that a profile needs.
        names.remove("sensor")
        if "profile-modes" in settings.passed:
            chosen["modes"] = settings.passed["profile-modes"]
    if step.role == IC:
        # Only a profile knows the phases, and this part of one disturbs the program least.
        chosen["modes"] = "footprint"
    chosen.update((name, settings.passed[name]) for name in names if name in settings.passed)
    pairs = [*chosen.items(), *flags_of(step.variant.items())]
    return [f"--{name}={text}" for name, text in pairs] + ["--ic"] * (step.role == IC)


def _with_thp(ledger: Ledger) -> Settings:
    settings = ledger.plan.settings
    return replace(settings, passed={**settings.passed, "thp": ledger.thp})


def words(ledger: Ledger, step: Step, out: str) -> list[str]:
    settings = ledger.plan.settings
    verb = "profile" if step.role in (PROFILE, IC) else "run"
    own = flags(
        _with_thp(ledger), step, ledger.footprint(step.param), ledger.footprint_folder(step.param)
    )
    if calibration := ledger.calibration_for(step):
        own.append(f"--calibration={calibration}")
    if verb == "profile":
        own += _ok_status(settings)
    return [verb, *own, f"--out={out}", "--", *settings.command_for(step.param)]


def selftest_words(ledger: Ledger, param: dict[str, str], out: str) -> list[str]:
    settings = _with_thp(ledger)
    passed = settings.passed
    own = [f"--{name}={passed[name]}" for name in ("cpus", "sensor", "thp") if name in passed]
    if "sensor" not in passed and passed.get("link", "").startswith("pcm"):
        # PCM takes the counters, so the runs will use page tables.
        own.append("--sensor=pagetable")
    if settings.models_link:
        own.append("--for-link")
    if settings.loi and "cpus" not in passed:
        own.append("--for-loi")
        if "injector-cpus" in passed:
            own.append(f"--injector-cpus={passed['injector-cpus']}")
    own += _ok_status(settings)
    return ["selftest", *own, f"--out={out}", "--", *settings.command_for(param)]


def _at(step: Step, cause: str) -> str:
    at_point = step.role == POINT and not cause.startswith("--")
    return f"{replace(step, loi=None).describe()}: {cause}" if at_point else cause


def check_points(program: str, plan: Plan, footprint: int | None, here: bool = True) -> None:
    """No check of 'run' joins a cap with a latency, so each value is tried once in each mode."""
    # --link needs a result folder.
    passed = {name: text for name, text in plan.settings.passed.items() if name != "link"}
    settings = replace(plan.settings, passed=passed)
    steps = plan.points(POINT, {}, plan.latencies[:1])
    for mode in settings.mode:
        uncapped = Step(POINT, {}, mode, latency=plan.latencies[0], variant=plan.variants[0])
        steps += [replace(uncapped, latency=latency) for latency in plan.latencies]
        steps += [replace(uncapped, variant=variant) for variant in plan.variants[1:]]
    if not (settings.sweeps or settings.profile or settings.ic):
        steps = [step for step in steps if step.share is None]
    ranges = [loi for loi in settings.loi if isinstance(loi, str)]
    steps += [
        Step(POINT, {}, settings.mode[0], loi=loi, seed=1, variant=plan.variants[0])
        for loi in ranges[:1]
    ]
    steps.insert(0, Step(BASELINE, {}))
    answers = [(step, dry_run.ask(program, flags(settings, step, footprint))) for step in steps]
    for step, answer in answers:
        if answer.misuse:
            raise UsageError(_at(step, answer.misuse))
    for step, answer in answers:
        if answer.refusal and here:
            raise Failure(_at(step, answer.refusal))


def check_files(plan: Plan, program_too: bool) -> None:
    settings = plan.settings
    for name in {fill(settings.input, param) for param in plan.params if settings.input}:
        if not (os.path.isfile(name) and os.access(name, os.R_OK)):
            raise UsageError(f"--input: {name} is not a file that you can read; name one")
    for name in {next(iter(settings.command_for(param)), "") for param in plan.params}:
        if not name or (program_too and not shutil.which(name)):
            raise UsageError(f"cannot run '{name}'; check its path and its permissions")
