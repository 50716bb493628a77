"""What about this machine's processor helps or hinders a measurement."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from abreast.machine.contention import cpu_quota
from abreast.machine.cores import allowed_cores, cores_for_duets
from abreast.machine.counters import instruction_events
from abreast.setup.checkup import Check

CPUS = Path("/sys/devices/system/cpu")


def processor_checks() -> Iterator[Check]:
    cores, quota = allowed_cores(), cpu_quota()
    if cores:
        yield Check("cores", "ok", f"{len(cores)} may be used, so {len(cores_for_duets(()))} duets can run at a time.")
    else:
        yield Check("cores", "note", "This system cannot pin a process, so there are no duets.")
    if quota and quota < len(cores):
        yield Check("quota", "note", f"A CPU quota of {quota:g} cores pauses whatever uses more. Lift it, or set pin.")
    if governors := {_setting(CPUS / f"cpu{core}/cpufreq/scaling_governor") for core in cores} - {"", "performance"}:
        yield Check("clock", "note", f"The governor is {min(governors)}. With `performance` the clock is steadier.")
    if _setting(CPUS / "intel_pstate/no_turbo") == "0" or _setting(CPUS / "cpufreq/boost") == "1":
        yield Check("clock", "note", "Turbo is on, so speed depends on heat and on what other cores do.")
    if _setting(CPUS / "smt/active") == "1":
        yield Check("cores", "note", "Each core runs two threads, which slow each other. Duets are not misled by that.")
    if instruction_events():
        yield Check("instructions", "ok", "The processor's counter can be used.")
    elif shutil.which("valgrind"):
        yield Check("instructions", "ok", "No hardware counter can be used, so Valgrind would count them.")
    else:
        yield Check(
            "instructions", "note", "They cannot be counted: no hardware counter can be used. Install Valgrind."
        )


def _setting(path: Path) -> str:
    with suppress(OSError):
        return path.read_text().strip()
    return ""
