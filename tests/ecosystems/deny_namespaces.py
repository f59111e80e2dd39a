"""Runs a command in which Laneway cannot make a user namespace, and changes nothing else on the machine.

Laneway asks for a user and a mount namespace in one `unshare` call, and bubblewrap never does. So bubblewrap
still works, as on Ubuntu 24.04 once it has its AppArmor profile. Without it no vendor's sandbox runs a command.
"""
import ctypes
import errno
import os
import platform
import struct
import sys

UNSHARE = {"x86_64": 272, "aarch64": 97}[platform.machine()]
NEW_MOUNTS, NEW_USER = 0x20000, 0x10000000
LOAD, AND, IF_EQUAL, RETURN = 0x20, 0x54, 0x15, 0x06
CALL, FIRST_ARGUMENT, ALLOW, FAIL = 0, 16, 0x7FFF0000, 0x50000
SET_SECCOMP, SET_NO_NEW_PRIVILEGES, FILTER = 22, 38, 2

# Each is an operation, how many rules to skip if it holds and if not, and its operand.
rules = [
    (LOAD, 0, 0, CALL),
    (IF_EQUAL, 0, 4, UNSHARE),
    (LOAD, 0, 0, FIRST_ARGUMENT),
    (AND, 0, 0, NEW_USER | NEW_MOUNTS),
    (IF_EQUAL, 0, 1, NEW_USER | NEW_MOUNTS),
    (RETURN, 0, 0, FAIL | errno.EPERM),
    (RETURN, 0, 0, ALLOW),
]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
program = struct.pack("HP", len(rules), ctypes.addressof(code))
prctl = ctypes.CDLL(None, use_errno=True).prctl
if prctl(SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0) or prctl(SET_SECCOMP, FILTER, program, 0, 0):
    sys.exit("seccomp: " + os.strerror(ctypes.get_errno()))
os.execvp(sys.argv[1], sys.argv[1:])
