# SPDX-License-Identifier: MIT
"""The kernel's side of the soak. It starts no program: on the checking kernel each takes long."""

import ctypes
import os
import re
import struct
from pathlib import Path

CONFIG = Path("/sys/kernel/config/tieremu")
CGROUPS = Path("/sys/fs/cgroup")
MIB = 1 << 20
FINIT_MODULE, DELETE_MODULE, READ_CLEAR = 313, 176, 4
# Not a call trace alone, which an OOM kill and a failed allocation print too.
COMPLAINT = re.compile(r"\bBUG\b|WARNING:|UBSAN|Oops|rcu:.*stall|blocked for more|Bad (page|rss)")

libc = ctypes.CDLL(None, use_errno=True)


def check(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def write(file, value):
    """Unbuffered, or closing the file would try a refused write again."""
    with open(file, "wb", buffering=0) as stream:
        stream.write(str(value).encode())


def load(module, remote_cpus):
    parameters = f"remote_nodes=1 remote_cpus={remote_cpus}".encode()
    check(libc.syscall(FINIT_MODULE, module.fileno(), parameters, 0))


def unload():
    check(libc.syscall(DELETE_MODULE, b"tieremu", 0))


def swap_on(device, size):
    with open(device, "wb") as disk:
        disk.write(struct.pack("1024xII", 1, size // 4096 - 1).ljust(4086, b"\0") + b"SWAPSPACE2")
    check(libc.swapon(os.fsencode(device), 0))


def swap_off(device):
    check(libc.swapoff(os.fsencode(device)))


def check_log(when):
    buffer = ctypes.create_string_buffer(MIB)
    length = check(libc.klogctl(READ_CLEAR, buffer, MIB))
    log = buffer[:length].decode(errors="replace")
    assert not COMPLAINT.search(log), f"the kernel has complained, {when}:\n{log}"
