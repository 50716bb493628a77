"""The exceptions that end a job, and the exit codes."""

import signal

EXIT_PASSED = 0
EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_NOT_DONE = 3


class AbreastError(Exception):
    """An error whose message is meant for the user."""

    exit_code = EXIT_NOT_DONE


class InputError(AbreastError, ValueError):
    """Bad usage, config or input."""

    exit_code = EXIT_BAD_INPUT


class JobError(AbreastError):
    """A build, a tool or the machine failed, so the job cannot be done."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class GitError(JobError):
    """A git command failed unexpectedly."""


class OutOfTime(Exception):
    """The deadline passed while a process was running."""


class Interrupted(BaseException):
    """A signal asked abreast to stop."""

    def __init__(self, number: int) -> None:
        super().__init__(signal.Signals(number).name)
        self.number = number
