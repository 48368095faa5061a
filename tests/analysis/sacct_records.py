# SPDX-License-Identifier: MIT
"""Accounting records that are made up. As a program: sacct_records.py JOBS >FILE"""

import random
import sys
from datetime import datetime, timedelta

HEADER = "JobID|JobName|Partition|State|Start|Elapsed|NNodes|NTasks|MaxRSS|AveRSS|ReqMem"
GENERATED_HEADER = f"{HEADER}|NodeList"
NODES, BATCH_KIB = 8192, 3000
# On nodes of 128 GiB. Job 1 needs 96 GiB on each of 2 nodes, job 2 64 GiB, and job 3 8 GiB.
SMALL = f"""{HEADER}
1|big|cpu|COMPLETED|2026-03-01T00:00:00|02:00:00|2||||100Gn
1.batch|batch||COMPLETED|2026-03-01T00:00:00|02:00:00|1|1|1024K|512K|
1.0|app||COMPLETED|2026-03-01T00:00:00|02:00:00|2|8|24G|12G|
2_7|mid|cpu|FAILED|2026-03-01T01:00:00|02:00:00|1||||64G
2_7.batch|batch||OUT_OF_MEMORY|2026-03-01T01:00:00|02:00:00|1|1|67108864K|1073741824|
3|small|gpu|CANCELLED by 1000|2026-03-01T02:00:00|1-00:00:00|1||||16G
3.extern|extern||COMPLETED|2026-03-01T02:00:00|1-00:00:00|1|1|0|0|
3.0|app||CANCELLED|2026-03-01T02:00:00|1-00:00:00|1|4|2048.00M|2048.00M|
4_[1-9%2]|later|cpu,gpu|PENDING|Unknown|00:00:00|1-4||||0n
5|brief|cpu|COMPLETED|2026-03-01T05:00:00|00:00:00|1||||1G
"""


def fixed_width(text, width=22):
    header, *rows = (line.split("|") for line in text.splitlines())
    rows = [header, ["-" * width] * len(header), *rows]
    return "".join(
        f"{row[0]:<{width}} " + "".join(f"{cell:>{width}} " for cell in row[1:]) + "\n"
        for row in rows
    )


def generate(jobs, seed=1):
    """Yields each job's rows, what its steps need on a node, its nodes, its start and its end."""
    draw = random.Random(seed)
    first, now = datetime(2026, 1, 1), 0
    for number in range(jobs):
        now += draw.randrange(9)
        name = f"{4000000 + number}" + (f"_{number % 100}" if number % 5 == 0 else "")
        nodes, seconds = 1 << draw.choice((0, 0, 0, 1, 2, 6)), 1 + int(draw.expovariate(1e-4))
        days, rest = divmod(seconds, 86400)
        elapsed = f"{days}-" * bool(days) + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
        state = draw.choices(("COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY"), (90, 6, 3, 1))[0]
        shared = f"{state}|{(first + timedelta(seconds=now)).isoformat()}|{elapsed}"
        partition = "gpu" if number % 9 == 0 else "cpu"
        low = draw.randrange(NODES // nodes) * nodes
        hosts = f"n[{low:04}-{low + nodes - 1:04}]" if nodes > 1 else f"n{low:04}"
        rows = [
            f"{name}|job{number % 997}|{partition}|{shared}|{nodes}||||8Gn|{hosts}",
            f"{name}.batch|batch||{shared}|1|1|{BATCH_KIB}K|2000K||n{low:04}",
            f"{name}.extern|extern||{shared}|{nodes}|{nodes}|0|0||{hosts}",
        ]
        needs = []
        for step in range(draw.choice((1, 1, 2))):
            kib, tasks = 4000 + int(draw.lognormvariate(12, 1.5)), draw.choice((1, 4, 36))
            sizes = f"{nodes}|{nodes * tasks}|{kib}K|{kib * 700}"
            rows.append(f"{name}.{step}|app||{shared}|{sizes}||{hosts}")
            needs.append(kib * 1024 * tasks)
        yield "\n".join(rows) + "\n", needs, range(low, low + nodes), now, now + seconds


if __name__ == "__main__":
    print(GENERATED_HEADER)
    sys.stdout.writelines(job[0] for job in generate(int(sys.argv[1])))
