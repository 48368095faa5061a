# SPDX-License-Identifier: MIT
"""Jobs made, changed and removed in parallel, while the machine changes under them.

usage: storm.py MODULE SECONDS SEED

The programs live on from job to job, and from one load of the module to the next. The seed fixes
each thread's choices, though not how the threads interleave.
"""

import contextlib
import errno
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import kernel
from kernel import CGROUPS, CONFIG, MIB, write

CPUS = Path("/sys/devices/system/cpu")
THP = Path("/sys/kernel/mm/transparent_hugepage/enabled")
TRACING = Path("/sys/kernel/tracing")
# The one kind of counter that the guest has.
BREAKPOINT = "remote 5 0 10000000 8 2"
POOL, POOL_BYTES = "/dev/tieremu0", 32 * MIB
# The machine's own swap, which is all that those who are not paged jobs may use.
OWN_SWAP, OWN_SWAP_BYTES = "/dev/ram0", 32 * MIB
# Its page cache lasts for as long as it is open.
CACHED_DISK = "/dev/nullb0"
STRESSORS = (
    "--fork 1",
    "--vfork 1",
    "--pthread 1 --pthread-max 16",
    "--mremap 1 --mremap-bytes 8M",
    "--mmap 1 --mmap-bytes 8M",
    "--munmap 1",
    "--madvise 1",
    "--numa 1",
    "--userfaultfd 1 --userfaultfd-bytes 8M",
    "--vm 1 --vm-bytes 16M --vm-madvise hugepage",
)
STRESS = [f"stress-ng --quiet --verify --oomable --timeout 30 {flags}" for flags in STRESSORS]
CHECKERS = [f"rewrite --size 8M --passes 20 {flags}" for flags in ("", "--fork", "--seed 2")]
OTHERS = ["sh -c 'while :; do /bin/true; done'", "tieremu-chase --size 8M --duration 1min"]
# What must have happened, by the kernel's count.
EVENTS = (
    "processes",
    "thp_fault_alloc",
    "pgmigrate_success",
    "pswpout",
    "pswpin",
    "oom_kill",
    "pgsteal_direct",
)


class Tenant:
    """A cgroup, and a program in it that is replaced when it has ended."""

    def __init__(self, name, commands, jobs_a_load):
        self.name, self.commands, self.jobs_a_load = name, commands, jobs_a_load
        self.cgroup = CGROUPS / name
        self.program = None
        self.finished = Counter()

    def keep_running(self, dice):
        if self.program and self.program.poll() is not None:
            self.remove()
        if not self.program:
            self.cgroup.mkdir()
            self.output = tempfile.TemporaryFile()  # noqa: SIM115
            self.command = dice.choice(self.commands)
            script = f"echo 0 >{self.cgroup}/cgroup.procs && exec nice -n 10 {self.command}"
            self.program = subprocess.Popen(
                ["sh", "-c", script], stdout=self.output, stderr=self.output
            )

    def remove(self):
        if not self.program:
            return
        self.program.kill()
        self.finished[self.command.split()[0]] += self.program.wait(600) == 0
        self.program = None
        remove_cgroup(self.cgroup)
        with self.output:
            self.output.seek(0)
            said = self.output.read().decode(errors="replace")
        wrong = re.search(r"is wrong|fail:.*(bit errors|does not contain|expected)", said)
        assert not wrong, f"{self.command} found a wrong byte: {said}"


def remove_cgroup(cgroup):
    for _ in range(2400):
        write(cgroup / "cgroup.kill", 1)
        try:
            return cgroup.rmdir()
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
        time.sleep(0.1)
    sys.exit(f"the processes of {cgroup} will not die")


def change_job(job, dice):
    name, values = dice.choice(
        (
            ("local_bytes", (0, MIB, 4 * MIB, "max")),
            ("extra_latency_ns", (0, 100, 2000, 100_000)),
            ("request_latency_ns", (0, 1000, 200_000)),
            ("count_page_cache", (0, 1)),
            ("keep_huge_pages", (0, 1)),
            ("kernel_tiering", (0, 1)),
            ("mapped_bytes", ("0 0 0 0 0", f"{MIB} {MIB} {2 * MIB} 0 {MIB}")),
            ("reserve_bytes", (0, MIB)),
            ("interleave_remote", (0, 1, 3)),
        )
    )
    try:
        write(job / name, dice.choice(values))
    except OSError as error:
        # Only one job at a time may have it, and no paged one.
        if name != "kernel_tiering" or error.errno not in (errno.EBUSY, errno.EINVAL):
            raise
    (job / "stats").read_text()


@contextlib.contextmanager
def squeezed(cgroup, dice):
    """Pages the program out, or has it killed."""
    write(cgroup / "memory.swap.max", dice.choice((0, "max", "max", "max")))
    write(cgroup / "memory.max", 6 * MIB)
    yield
    write(cgroup / "memory.max", "max")


def one_job(tenant, dice):
    job, paged = CONFIG / "jobs" / tenant.name, dice.random() < 0.2
    tenant.keep_running(dice)
    job.mkdir()
    write(job / "mode", "paged" if paged else "direct")
    write(job / "local_bytes", dice.choice((0, MIB, 4 * MIB)))
    write(job / "extra_latency_ns", dice.choice((0, 200, 1000)))
    write(job / "cgroup", f"/{tenant.name}")
    with contextlib.ExitStack() as files:
        heat = None
        if not paged and dice.random() < 0.3:
            heat = files.enter_context(open("/dev/tieremu-heat", "r+b", buffering=0))
            heat.write(f"0 /{tenant.name}".encode())
        squeeze = paged or dice.random() < 0.05
        with squeezed(tenant.cgroup, dice) if squeeze else contextlib.nullcontext():
            for _ in range(dice.randrange(1, 6)):
                time.sleep(dice.random())
                change_job(job, dice)
                if heat:
                    heat.read(MIB)
        if dice.random() < 0.08:
            tenant.remove()
            change_job(job, dice)
        job.rmdir()


def work(tenant, dice):
    for _ in range(tenant.jobs_a_load):
        one_job(tenant, dice)


def change_machine(dice):
    file, values = dice.choice(
        (
            (CPUS / f"cpu{dice.randrange(1, 4)}/online", (0, 0, 1)),
            (CONFIG / "link_bytes_per_s", (50_000_000, 10**9, "max")),
            (CONFIG / "link_curve", ("\n", "50:20 100:200:300")),
            (CONFIG / "link_peaks", ("\n", "75:120 50:90")),
            (CONFIG / "waste_leave_bytes", (300 * MIB, *["max"] * 9)),
            (CONFIG / "balance_jobs", (0, 1)),
            (THP, ("always", "madvise", "never")),
            (Path("/proc/sys/kernel/numa_balancing"), (0, 1)),
            (Path("/proc/sys/vm/compact_memory"), (1,)),
        )
    )
    write(file, dice.choice(values))


def fill_cache(disk):
    """Jobs and the pool then have to evict for their pages, in either tier."""
    free_kib = int(re.search(r"MemFree: +(\d+)", Path("/proc/meminfo").read_text())[1])
    os.posix_fadvise(disk.fileno(), 0, 0, os.POSIX_FADV_SEQUENTIAL)
    with open(os.devnull, "wb") as sink:
        for _ in range(free_kib >> 14):
            os.sendfile(sink.fileno(), disk.fileno(), None, 16 * MIB)


def one_load(module, tenants, seed):
    dice = random.Random(seed)
    kernel.load(module, dice.choice(("offline", "keep-one", "keep")))
    write(THP, dice.choice(("always", "never")))
    write(CONFIG / "pmu_events", dice.choice(("\n", "\n", BREAKPOINT)))
    write(TRACING / "events/tieremu/enable", dice.choice((0, 1)))
    write(CONFIG / "pool_bytes", POOL_BYTES)
    # The first has the higher priority.
    swaps = dice.sample(((POOL, POOL_BYTES), (OWN_SWAP, OWN_SWAP_BYTES)), 2)
    if dice.random() < 0.5:
        swaps.remove((OWN_SWAP, OWN_SWAP_BYTES))
    for device, size in swaps:
        kernel.swap_on(device, size)
    with ThreadPoolExecutor(len(tenants)) as threads:
        workers = [threads.submit(work, t, random.Random(f"{seed}/{t.name}")) for t in tenants]
        while wait(workers, timeout=2 * dice.random()).not_done:
            change_machine(dice)
    for worker in workers:
        worker.result()
    for device, _ in swaps:
        kernel.swap_off(device)
    kernel.unload()
    kernel.check_log(f"with the seed {seed}")


def free_bytes(tenants):
    """At rest, with the pages that wait on each CPU's lists."""
    for tenant in tenants:
        tenant.remove()
    for cpu in (1, 2, 3):
        write(CPUS / f"cpu{cpu}/online", 1)
    write(THP, "never")
    for _ in range(2):
        time.sleep(5)
        write(Path("/proc/sys/vm/drop_caches"), 3)
    write(Path("/proc/sys/vm/compact_memory"), 1)
    counts = re.findall(r"(?:pages free|count:) +(\d+)", Path("/proc/zoneinfo").read_text())
    return sum(map(int, counts)) * 4096


def count_events():
    text = Path("/proc/vmstat").read_text() + Path("/proc/stat").read_text()
    return {name: int(re.search(rf"^{name} (\d+)", text, re.M)[1]) for name in EVENTS}


def main(module, seconds, seed):
    tenants = [
        Tenant("storm-a", STRESS, 3),
        Tenant("storm-b", STRESS + OTHERS, 3),
        Tenant("storm-c", CHECKERS, 2),
        Tenant("storm-d", CHECKERS + OTHERS, 2),
    ]
    jobs_a_load = sum(tenant.jobs_a_load for tenant in tenants)
    write(CGROUPS / "cgroup.subtree_control", "+memory")
    # What the kernel and this program set up once is no leak.
    write(TRACING / "buffer_size_kb", 64)
    subprocess.run(["modprobe", "brd", "rd_nr=1", f"rd_size={OWN_SWAP_BYTES >> 10}"], check=True)
    Path(OWN_SWAP).write_bytes(b"\1" * OWN_SWAP_BYTES)
    subprocess.run(["modprobe", "null_blk", "gb=4"], check=True)
    one_load(module, tenants, f"{seed}/first")
    before, earlier, start, loads = free_bytes(tenants), count_events(), time.monotonic(), 0
    # Thirty minutes stand for 100 loads, however slow the guest is.
    while time.monotonic() - start < seconds or loads < seconds / 18:
        with open(CACHED_DISK, "rb", buffering=0) as disk:
            if loads % 8 == 0:
                fill_cache(disk)
            one_load(module, tenants, f"{seed}/{loads}")
        loads += 1
        print(f"# {time.monotonic() - start:.0f} s, {loads} loads, {loads * jobs_a_load} jobs")
    change = free_bytes(tenants) / before - 1
    events = {name: count - earlier[name] for name, count in count_events().items()}
    for program in ("rewrite", "stress-ng"):
        events[f"{program} ended well"] = sum(tenant.finished[program] for tenant in tenants)
    print(f"# free memory changed by {change:+.2%}; {events}")
    assert all(events.values()), "the storm lacked what it is for; give it more SOAK_SECONDS"
    assert abs(change) <= 0.01, "free memory is not within 1% of where it began"


with open(sys.argv[1], "rb") as file:
    main(file, int(sys.argv[2]), sys.argv[3])
