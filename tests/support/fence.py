"""Puts a live run where accel-run --fence has one means, or none.

As a program, it takes NUMBER,... COMMAND... and makes those system calls give the command ENOSYS.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

LANDLOCK_CREATE_RULESET = 444
UNSHARE = {"x86_64": 272, "aarch64": 97}[platform.machine()]
# Landlock knows a file by its inode, and each of a live run's nodes is the one /dev/zero.
OWN_NODES = """
for node in $(find /dev -type f ! -name null ! -name zero ! -name urandom); do
    [ -c "$node" ] && own=$(mktemp -u -p /dev/shm) || continue
    mknod -m 666 "$own" c 1 5 2>/dev/null || touch "$own"
    mount --bind "$own" "$node"
done
mkdir -p /dev/pts && mount -t devpts -o newinstance,ptmxmode=666 pts /dev/pts
ln -sf pts/ptmx /dev/ptmx
exec "$@"
"""
PLAIN_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def without(*calls):
    return [sys.executable, __file__, ",".join(map(str, calls))]


MEANS = {
    "any": PLAIN_USER,
    "landlock": [*PLAIN_USER, *without(UNSHARE)],
    "user-namespace": [*PLAIN_USER, *without(LANDLOCK_CREATE_RULESET)],
    "mount-namespace": without(LANDLOCK_CREATE_RULESET),
    "none": [*PLAIN_USER, *without(LANDLOCK_CREATE_RULESET, UNSHARE)],
}


def only(means, own_nodes=True):
    """What goes before a live run's command."""
    import pytest

    from support.paths import sanitizer_flags

    if "thread" in "".join(sanitizer_flags()):
        pytest.skip("ThreadSanitizer's own thread rules out a user namespace")
    if means == "landlock" and ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, 0, 0, 1) < 2:
        pytest.skip("this kernel has no Landlock")
    return ["sh", "-c", OWN_NODES, "sh", *MEANS[means]] if own_nodes else MEANS[means]


def refuse(calls):
    load_number, if_equal, answer = 0x20, 0x15, 0x06
    steps = [(load_number, 0, 0, 0)]
    for call in calls:
        steps += [(if_equal, 0, 1, call), (answer, 0, 0, 0x50000 | errno.ENOSYS)]
    steps.append((answer, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    set_no_new_privs, set_seccomp, mode_filter = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert prctl(set_no_new_privs, 1, 0, 0, 0) == prctl(set_seccomp, mode_filter, program) == 0


if __name__ == "__main__":
    refuse(int(call) for call in sys.argv[1].split(","))
    os.execvp(sys.argv[2], sys.argv[2:])
