# SPDX-License-Identifier: MIT
"""Spreads a study over Slurm jobs, and follows them.

The jobs are known by a name that comes from the folder, so the queue itself says whether a study
that was killed has left any. submitit's own tracking needs sacct, which not every cluster has.
"""

from __future__ import annotations

import hashlib
import importlib.util
import io
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from tieremu.messages import Failure, UsageError, counted
from tieremu.study import folder
from tieremu.study.job import SLURM_FOLDER, read_note
from tieremu.study.ledger import Ledger
from tieremu.study.maker import blocks_left
from tieremu.study.plan import Calibration, Task
from tieremu.study.progress import Progress
from tieremu.study.request import Cluster

FIRST_POLL_S = 0.1
SLOWEST_POLL_S = 10.0
# A busy controller times out now and then.
MAX_FAILED_POLLS = 12

_WARNING_S = 30
_TAIL_BYTES = 2048
_LAUNCHER = (
    "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); "
    "runpy.run_module('tieremu', run_name='__main__')"
)
# sbatch lets SBATCH_NAME override a script's option of that name, and these too.
_OVERRIDES = ("JOB_NAME", "OUTPUT", "ERROR", "ARRAY_INX", "WAIT")


def check_usable(out: str) -> None:
    if not importlib.util.find_spec("submitit"):
        raise Failure(
            f"--slurm needs submitit, which {sys.executable} lacks; 'pip install submitit tqdm "
            "matplotlib jinja2' in a virtualenv, and name its python in TIEREMU_PYTHON"
        )
    for tool in ("sbatch", "srun", "squeue", "scancel"):
        if not shutil.which(tool):
            raise Failure(f"--slurm needs {tool}, which is not on PATH; start it on a login node")
    if not out.isprintable() or set(out) & set("%\\'\""):
        raise UsageError(f"Slurm would misread the path {out}; choose one with no %, \\ or quote")


def _job_name(out: str) -> str:
    return f"tieremu-{hashlib.sha256(os.fsencode(out)).hexdigest()[:12]}"


def _for_jobs(out: str, tool: str, *flags: str) -> str:
    """A user's defaults for the tool, such as SQUEUE_STATES, could hide a job."""
    own = {name: text for name, text in os.environ.items() if not name.startswith(tool.upper())}
    words = [tool, f"--name={_job_name(out)}", f"--user={os.getuid()}", *flags]
    done = subprocess.run(words, capture_output=True, env=own, text=True, errors="replace")
    if done.returncode:
        raise Failure(
            f"{tool} failed ({done.stderr.strip()}), and any jobs go on; "
            "run the same command when Slurm answers again"
        )
    return done.stdout


def live_jobs(out: str) -> list[str]:
    if not os.path.isdir(os.path.join(out, SLURM_FOLDER)) or not shutil.which("squeue"):
        return []
    return _for_jobs(out, "squeue", "--all", "--noheader", "--format=%i").split()


def cancel(out: str) -> None:
    _for_jobs(out, "scancel")


def _clean_environment(cluster: Cluster) -> None:
    """submitit's own clean_env() would drop SLURM_CONF, and a site's default account."""
    given = [name.upper().replace("-", "_") for name in cluster.sbatch]
    for name in (*_OVERRIDES, *given):
        os.environ.pop("SBATCH_TIMELIMIT" if name == "TIME" else f"SBATCH_{name}", None)
    # Those of an allocation that this runs in would shape the new jobs.
    if "SLURM_JOB_ID" in os.environ:
        for name in list(os.environ):
            if name.startswith(("SLURM_", "SLURMD_")) and "_CONF" not in name:
                del os.environ[name]


class Spreader:
    def __init__(self, program: str, ledger: Ledger, progress: Progress, cluster: Cluster) -> None:
        self.program = program
        self.ledger = ledger
        self.progress = progress
        self.cluster = cluster
        self.out = ledger.folder

    def _executor(self) -> Any:
        import submitit

        _clean_environment(self.cluster)
        settings = self.ledger.plan.settings
        alone = ["--nodes=1", "--ntasks=1", "--ntasks-per-node=1", "--overlap"] * (
            settings.ranks > 1
        )
        options = {"tier-local": "max", "no-requeue": True, **self.cluster.sbatch}
        if not any(name.startswith("mem") for name in options):
            options["mem"] = "0"
        executor = submitit.SlurmExecutor(
            os.path.join(self.out, SLURM_FOLDER), python=f"{shlex.quote(sys.executable)} -I"
        )
        executor.update_parameters(
            job_name=_job_name(self.out),
            nodes=settings.nodes_per_run or 1,
            ntasks_per_node=settings.ranks_per_node or 1,
            exclusive=True,
            time=None,
            wckey=None,
            signal_delay_s=_WARNING_S,
            stderr_to_stdout=True,
            srun_args=["--cpu-bind=none", "--tier-local=max", *alone],
            additional_parameters=options,
        )
        return executor

    def _submit(self, executor: Any, tasks: list[int]) -> str:
        """The job becomes a plain 'tieremu study', so the node needs no PYTHONPATH."""
        package = str(Path(__file__).parents[2])
        words = [sys.executable, "-I", "-c", _LAUNCHER, package, "study"]
        words += [f"--program={self.program}", f"--out={self.out}"]
        words += [f"--tasks={','.join(map(str, tasks))}"]
        try:
            with redirect_stderr(io.StringIO()):
                return str(executor.submit(os.execv, words[0], words).job_id)
        except RuntimeError as error:
            cause = " ".join(str(error).splitlines()[:2])
            remedy = "check --partition, --job-time and --sbatch"
            if "tier-local" in cause:
                remedy = "ask the cluster's admin to install tieremu's SPANK plugin"
            raise Failure(f"sbatch refused the job ({cause}); {remedy}") from error

    def _show_runs(self) -> None:
        for trial in self.ledger.refresh():
            self.progress.end(trial, self.ledger.emulation(trial).unemulated)

    def wait(self) -> None:
        pause, failures = FIRST_POLL_S, 0
        while True:
            try:
                if not live_jobs(self.out):
                    break
                failures = 0
            except Failure:
                failures += 1
                if failures > MAX_FAILED_POLLS:
                    raise
            self._show_runs()
            self.progress.tick()
            time.sleep(pause)
            pause = min(pause * 1.2, SLOWEST_POLL_S)
        self._show_runs()

    def _death(self, job: str) -> str:
        log = os.path.join(self.out, SLURM_FOLDER, f"{job}_0_log.out")
        if not os.path.exists(log):
            return (
                "it left no log, so it was cancelled in the queue, or its node cannot write to "
                f"{self.out}; keep that on a shared file system, and run the same command to go on"
            )
        with open(log, "rb") as file:
            file.seek(max(0, os.path.getsize(log) - _TAIL_BYTES))
            last = file.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"it died ({last or 'in silence'}); see {log}, and run the same command to go on"

    def _left(self, task: Task) -> list[int]:
        """The numbers of its runs that can be made now, or its own if it is a self-test."""
        if isinstance(task, Calibration):
            return [] if self.ledger.calibrated(task.param) else [task.number]
        blocks = blocks_left(self.ledger, task)
        return [step.number for block in blocks for step in self.ledger.needed(block)]

    def _round(self, left: list[int]) -> None:
        most = self.cluster.nodes // (self.ledger.plan.settings.nodes_per_run or 1)
        count, executor = min(len(left), most), self._executor()
        jobs = []
        try:
            for part in range(count):
                jobs.append(self._submit(executor, left[part::count]))
        except Failure:
            if jobs:
                cancel(self.out)
            raise
        self.progress.say(f"submitted {counted(count, 'job')}: {', '.join(jobs)}")
        self.wait()
        for job in jobs:
            note = read_note(self.out, job)
            if not note or note.error:
                cause = note.error if note else self._death(job)
                raise Failure(f"Slurm job {job} failed: {cause}")

    def make(self, tasks: list[Task]) -> None:
        """Jobs that run out of time are followed by others, for as long as that gets anywhere."""
        places = {id(task): place for place, task in enumerate(self.ledger.plan.tasks)}
        while any(before := list(map(self._left, tasks))):
            self._round([places[id(task)] for task, left in zip(tasks, before) if left])
            folder.clear_up(self.out, self.ledger.plan.settings, retry=False)
            self._show_runs()
            if list(map(self._left, tasks)) == before:
                other = ", or add --no-calibrate" * isinstance(tasks[0], Calibration)
                raise Failure(f"the jobs ran out of time before a result; raise --job-time{other}")
