"""A script that puts itself under a seccomp filter, hands the filter's listener to `watch`, and execs a command.

Its arguments are a socket's name, the number of the seccomp system call, the filter in hex, and the command.
It uses the modules behind `socket` and `signal`, since those two take longer to import than all the rest to run.
"""

import ctypes
import os
import sys

_socket, _signal = __import__("_socket"), __import__("_signal")

# From linux/seccomp.h and linux/prctl.h.
_SET_MODE_FILTER = 1
_SPEC_ALLOW, _NEW_LISTENER = 4, 8
_SET_NO_NEW_PRIVS = 38


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def _install(call: int, instructions: bytes) -> int:
    """Return the listener, or -1. Without CAP_SYS_ADMIN, the process must first give up gaining privileges."""
    libc, program = ctypes.CDLL(None), _Program(len(instructions) // 8, instructions)
    arguments = (*map(ctypes.c_long, (call, _SET_MODE_FILTER, _SPEC_ALLOW | _NEW_LISTENER)), ctypes.byref(program))
    if (listener := libc.syscall(*arguments)) < 0:
        libc.prctl(*map(ctypes.c_ulong, (_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
        listener = libc.syscall(*arguments)
    return int(listener)


def main(address: str, call: str, instructions: str, *command: str) -> None:
    with open("/proc/self/environ", "rb") as file:  # noqa: PTH123  Python may have changed the locale's variables.
        env = dict(entry.split(b"=", 1) for entry in file.read().split(b"\0") if b"=" in entry[1:])
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores them, which the command would inherit.
        _signal.signal(number, _signal.SIG_DFL)
    channel = _socket.socket(_socket.AF_UNIX)
    channel.connect(f"\0{address}")
    listener = _install(int(call), bytes.fromhex(instructions))
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))] if listener >= 0 else []
    channel.sendmsg([b"."], rights)
    # A shell finds the program, as it does in a timed run.
    os.execve("/bin/sh", ["sh", "-c", 'exec "$@"', "abreast", *command], env)


if __name__ == "__main__":
    main(*sys.argv[1:])
