# SPDX-License-Identifier: MIT
"""Makes each of the module's calls with its first allocation failing, then its second, and on.

usage: allocations.py MODULE
"""

import mmap
import os
import re
import sys
import time
from functools import partial
from pathlib import Path

import kernel
from kernel import CONFIG, MIB, write

JOB = CONFIG / "jobs/app"
# Aligned, for a direct write.
BLOCK = mmap.mmap(-1, mmap.PAGESIZE)
SYMBOLS = Path("/proc/kallsyms").read_text()
DISARM = re.search(r"^(\w+) . disarm_kprobe_ftrace\n(\w+)", SYMBOLS, re.M)
# The module's own allocations, and those that the kernel makes for it within a few calls. The
# kernel mishandles some failures of its own: it warns in disarming a kprobe, and leaks in making
# a slab cache.
FILTER = {
    "require-start": "0xffffffffa0000000",
    "require-end": "0xffffffffff000000",
    "reject-start": f"0x{DISARM[1]}",
    "reject-end": f"0x{DISARM[2]}",
    "stacktrace-depth": 12,
    "ignore-gfp-wait": 0,
    "verbose": 0,
}
fail_nth = os.open("/proc/thread-self/fail-nth", os.O_RDWR)


def sweep(name, call, undo, most=10_000):
    """A call that fails must leave nothing behind, or the next, or the last, could not succeed."""
    refusals, start = 0, time.monotonic()
    for nth in range(1, most + 1):
        os.write(fail_nth, b"%d" % nth)
        try:
            call()
            failure = None
        except OSError as error:
            failure = error
        reached = int(os.pread(fail_nth, 16, 0)) == 0
        os.write(fail_nth, b"0")
        assert reached or not failure, f"{name} fails with no allocation failing: {failure}"
        refusals += bool(failure)
        if not failure:
            undo()
        kernel.check_log(f"when allocation {nth} of {name} failed")
        if not reached:
            break
    took = time.monotonic() - start
    print(f"# {name}: {nth - 1} allocations failed in turn, {refusals} refused it; {took:.0f} s")
    assert nth > 1, f"{name} allocates nothing"


def sweep_setting(file, value, default, **limit):
    sweep(
        file, partial(write, CONFIG / file, value), partial(write, CONFIG / file, default), **limit
    )


def prepare_job():
    JOB.mkdir()
    write(JOB / "local_bytes", MIB)
    write(JOB / "extra_latency_ns", 100)


def start_job():
    write(JOB / "cgroup", "/app")


def prepare_again():
    JOB.rmdir()
    prepare_job()


def start_again():
    prepare_again()
    start_job()


def write_to_pool():
    device = os.open("/dev/tieremu0", os.O_WRONLY | os.O_DIRECT)
    try:
        os.write(device, BLOCK)
    finally:
        os.close(device)


def new_pool():
    write(CONFIG / "pool_bytes", 0)
    write(CONFIG / "pool_bytes", MIB)


def profile():
    with open("/dev/tieremu-heat", "r+b", buffering=0) as heat:
        heat.write(b"0 /app")
        heat.read(1 << 16)


for kind in ("failslab", "fail_page_alloc"):
    for setting, value in FILTER.items():
        write(Path("/sys/kernel/debug", kind, setting), value)
write(Path("/sys/kernel/debug/fail_page_alloc/min-order"), 0)
write(Path("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem"), 0)

with open(sys.argv[1], "rb") as module:
    kernel.load(module, "keep")
    sweep_setting("link_curve", "50:20", "\n")
    sweep_setting("link_peaks", "50:150", "\n")
    sweep_setting("pool_bytes", MIB, 0)
    new_pool()
    sweep("a write to the pool", write_to_pool, new_pool)
    write(CONFIG / "pool_bytes", 0)
    # The rest are the same call, for each block of the node.
    sweep_setting("waste_leave_bytes", 400 * MIB, "max", most=4)
    sweep("a job", JOB.mkdir, JOB.rmdir)
    prepare_job()
    sweep("its start", start_job, prepare_again)
    start_job()
    sweep("a profile", profile, start_again)
    JOB.rmdir()
    sweep_setting("pmu_events", "remote 1 0 0 0 0", "\n")
    write(CONFIG / "pmu_events", "remote 1 0 0 0 0")
    prepare_job()
    sweep("its start with counters", start_job, prepare_again)
    JOB.rmdir()
    kernel.unload()
    sweep("loading", partial(kernel.load, module, "keep"), kernel.unload)
