"""Runs a command that cannot make user namespaces, and changes nothing else on the machine.

    deny_namespaces.py all|laneway COMMAND...

With `laneway`, only the call that Laneway makes is refused, and bubblewrap's are not. That is how Ubuntu 24.04
behaves once bubblewrap has its AppArmor profile.
"""
import ctypes
import errno
import os
import platform
import struct
import sys

CLONE, UNSHARE = {"x86_64": (56, 272), "aarch64": (220, 97)}[platform.machine()]
CLONE3, NEW_MOUNTS, NEW_USER = 435, 0x20000, 0x10000000
LOAD, AND, IF_EQUAL, RETURN = 0x20, 0x54, 0x15, 0x06
CALL, FIRST_ARGUMENT, ALLOW, FAIL = 0, 16, 0x7FFF0000, 0x50000
SET_SECCOMP, SET_NO_NEW_PRIVILEGES, FILTER = 22, 38, 2


def refuse(call, flags, error):
    """A seccomp rule that fails `call` if its first argument has all of `flags`."""
    return [
        (LOAD, 0, 0, CALL),
        (IF_EQUAL, 0, 4, call),
        (LOAD, 0, 0, FIRST_ARGUMENT),
        (AND, 0, 0, flags),
        (IF_EQUAL, 0, 1, flags),
        (RETURN, 0, 0, FAIL | error),
    ]


rules = refuse(UNSHARE, NEW_USER | NEW_MOUNTS, errno.EPERM)
if sys.argv[1] == "all":
    rules += refuse(UNSHARE, NEW_USER, errno.EPERM) + refuse(CLONE, NEW_USER, errno.EPERM)
    # A filter cannot see this call's flags, and without it programs use the older one.
    rules += refuse(CLONE3, 0, errno.ENOSYS)
rules.append((RETURN, 0, 0, ALLOW))

code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
program = struct.pack("HP", len(rules), ctypes.addressof(code))
prctl = ctypes.CDLL(None, use_errno=True).prctl
if prctl(SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0) or prctl(SET_SECCOMP, FILTER, program, 0, 0):
    sys.exit("seccomp: " + os.strerror(ctypes.get_errno()))
os.execvp(sys.argv[2], sys.argv[2:])
