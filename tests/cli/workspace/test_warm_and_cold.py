"""Random sequences of commits, settings and kills, through one cache. Each verdict must be that of an empty cache."""

import os
import random

import pytest
from projects import READS_MS

# A step's parent is abreast, which it sends the signal that the test has chosen.
TRAP = "if [ -e $DIARY.{0} ]; then kill -$(cat $DIARY.{0}) $PPID; exec sleep 600; fi".format
# As Make does, it goes by file times, ignores its flags, and never removes a product.
BUILD = f"""
    for source in *.src; do
        if [ ! -e $source.o ] || [ $source -nt $source.o ]; then
            echo 7777 > $source.o
            {TRAP("build")}
            echo $(( $(cat $source) * $(cat flags) * $LEVEL * $1 )) > $source.o
        fi
    done
    """
CASE_BUILD = f"echo 1 >> $1/data; {TRAP('case-build')}; echo $2 >> $1/data"
# It is slower for each line that another job has left.
RUN = f"""
    job=$(cat $DIARY.job)
    echo $job | tee -a litter $1/litter $NUMBA_CACHE_DIR/litter > /dev/null
    stale=$(cat litter $1/litter $NUMBA_CACHE_DIR/litter | grep -vcx $job)
    [ ! -e $DIARY.run ] || echo 7777 | tee -a flags main.src.o $1/data
    {TRAP("run")}
    echo $(( $(cat *.o $1/data | tr '\\n' +) 1000 * stale ))
    """
CONFIG = f"""
    threshold = "0.01%%"
    build = ["sh", "build", "%(scale)d"]
    [[benchmark]]
    name = "a"
    build = ["sh", "case-build", "{{scratch}}", "%(size)d"]
    run = ["sh", "run", "{{scratch}}"]
    exact = true
    {READS_MS}
    """
STEPS = {"build": BUILD, "case-build": CASE_BUILD, "run": RUN}
# For a longer search: ABREAST_TEST_SEEDS=50 scripts/test tests/cli/workspace/test_warm_and_cold.py
SEEDS = range(int(os.environ.get("ABREAST_TEST_SEEDS", "1")))


def cold_figure(files, settings):
    sources = sum(int(text) for name, text in files.items() if name.endswith(".src") and text)
    return sources * int(files["flags"]) * settings["level"] * settings["scale"] + 1 + settings["size"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_warm_cache_gives_the_cold_verdict(project, monkeypatch, tmp_path, seed):
    draw = random.Random(seed)
    files = {"main.src": "10", "extra.src": "20", "flags": "1"}
    commits = {project.commit(STEPS | files | {".gitignore": "abreast.toml\n*.o\nlitter"}): files}
    settings = {"level": 1, "scale": 1, "size": 1}
    base = head = next(iter(commits))

    # Every kind of event comes at least once, and the first job has an empty cache.
    events = ["main.src", "flags", "flags", "extra.src", "notes", "merge", "revisit", *settings, *STEPS]
    draw.shuffle(events)
    for job, event in enumerate(["notes", *events]):
        if event in settings:
            settings[event] += 1
        elif event == "revisit":
            base, head = draw.sample(list(commits), 2)
        else:
            base = head if event == "merge" else base
            edit = {event: str(draw.randint(2, 9))} if event in ("main.src", "flags") else {}
            if event == "extra.src":
                edit = {event: None if commits[base][event] else "20"}
            project.git("checkout", "-q", base)
            commits[head := project.commit(edit | {"notes": str(job)})] = commits[base] | edit
        project.write({"abreast.toml": CONFIG % settings})
        monkeypatch.setenv("LEVEL", str(settings["level"]))
        monkeypatch.setenv("BUILD_NUMBER", str(job))
        if event in STEPS:
            (tmp_path / "diary.job").write_text("killed")
            (trap := tmp_path / f"diary.{event}").write_text(draw.choice(["KILL", "KILL", "TERM"]))
            assert project.compare(base, head).code in (-9, 143)
            trap.unlink()

        (tmp_path / "diary.job").write_text(str(job))
        result = project.compare(base, head)
        old, new = (cold_figure(commits[commit], settings) for commit in (base, head))
        assert (round(result.row["base"] * 1000), round(result.row["head"] * 1000)) == (old, new), (job, event)
        assert result.code == (new > old), (job, event)
