"""Nothing outlives an abreast that is killed."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from projects import finish, is_running, wait_until

from abreast.system.watchdog import mark_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can follow daemons")

# The daemon leaves its session, its parent, its variables and its files behind, and ignores SIGTERM.
LITTER = """
    (setsid env -i sh -c 'trap "" TERM; echo $$ >> $0; exec sleep 600' $DIARY > /dev/null 2>&1 < /dev/null &)
    sh -c 'echo $$ >> $DIARY; kill -STOP $$' &
    echo $$ >> $DIARY
    exec sleep 600
    """


@pytest.mark.parametrize(
    ("config", "cleanup"),
    [
        ("launcher = 'env'\nstop = 'touch ../stopped'\nbuild = 'sh litter'\n{benchmark}run = 'true'", "stopped"),
        ("{benchmark}run = 'sh litter'\nteardown = 'touch {{root}}/../torn-down'", "torn-down"),
    ],
)
def test_daemons_and_stopped_processes_end_and_cleanup_commands_run(project, diary, tmp_path, config, cleanup):
    project.change({"litter": LITTER}, {}, config.format(benchmark="[[benchmark]]\nname = 'a'\n"))
    with subprocess.Popen(["sleep", "600"]) as bystander:
        job = project.start()
        wait_until(lambda: len(diary()) == 3)
        job.kill()
        finish(job)
        wait_until(lambda: any(tmp_path.glob(f"cache/slots/*/*/{cleanup}")))
        is_spared = bystander.poll() is None
        bystander.kill()
    assert is_spared
    assert not any(map(is_running, diary()))


def test_the_next_job_ends_what_is_left_if_the_watchdog_was_killed_too(project, diary):
    project.change({"litter": LITTER}, {})
    job = project.start("--", "sh", "litter")
    wait_until(lambda: len(diary()) == 3)
    (watchdog,) = (pid for pid in psutil.pids() if mark_of(pid) == mark_of(int(diary()[0])) + 1)
    os.kill(watchdog, signal.SIGKILL)
    job.kill()
    finish(job)
    assert all(map(is_running, diary()))
    project.compare("--max-runs", "2", "--", "true")
    assert not any(map(is_running, diary()))


def test_a_programs_own_processes_are_not_ended_with_it(diary):
    program = """
import os, subprocess
from abreast.system.process import run
run(["true"])
print(subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL).pid, flush=True)
run(["sh", "-c", f"echo $$ >> $DIARY; kill -9 {os.getpid()}; exec sleep 600"])
"""
    own = int(subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE).stdout)
    wait_until(lambda: not is_running(diary()[0]))
    assert is_running(own)
    os.kill(own, signal.SIGKILL)
