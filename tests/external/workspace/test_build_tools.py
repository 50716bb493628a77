"""Real build tools in a slot that held another commit."""

import subprocess

from projects import READ_MS, Project
from tools import program

MAIN = '#include <stdio.h>\n#include "cost.h"\nint main(void) { printf("%d", COST); }'


def head_figure(project, build, run):
    result = project.compare("--build", build, "--max-runs", "2", *READ_MS, "--", run)
    assert result.row["head"] is not None, result.err
    return round(result.row["head"] * 1000)


def test_make_recompiles_through_ccache_and_sees_a_header_that_hides_another(project):
    ccache, _ = program("ccache"), program("make")
    makefile = "CFLAGS = -Inear -Ifar\nmain: main.o other.o"
    project.change({"Makefile": makefile, "main.c": MAIN, "other.c": "int x;", "far/cost.h": "#define COST 10"}, {})
    assert head_figure(project, "make", "./main") == 10
    subprocess.run([ccache, "--zero-stats"], check=True)
    project.commit({"near/cost.h": "#define COST 20"})
    assert head_figure(project, "make", "./main") == 20
    stats = subprocess.run([ccache, "--print-stats"], capture_output=True, text=True).stdout.splitlines()
    assert {"preprocessed_cache_hit\t1", "cache_miss\t1"} <= set(stats)


def test_cmake_takes_the_new_default_of_a_cached_setting(project):
    program("cmake")
    lists = 'project(p NONE)\nset(COST {} CACHE STRING "")\nfile(WRITE ${{CMAKE_BINARY_DIR}}/cost ${{COST}})'.format
    project.change({"CMakeLists.txt": lists(10)}, {})
    for cost in (10, 20):
        project.commit({"CMakeLists.txt": lists(cost)})
        assert head_figure(project, "cmake -S . -B ../build", "cat ../build/cost") == cost


def test_cargo_keeps_its_dependencies_and_nothing_of_the_projects(project, tmp_path, monkeypatch, diary):
    program("cargo")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'.format
    dependency = Project.create(tmp_path / "dependency")
    dependency.commit({"Cargo.toml": package("a-dep"), "src/lib.rs": "pub const N: u32 = 1;"})
    script = """fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        println!("cargo:rustc-env=COST={}", std::fs::read_to_string("cost").unwrap());
    }"""
    files = {
        "Cargo.toml": package("app") + f'[dependencies]\na-dep = {{ git = "{dependency.root.as_uri()}" }}',
        "build.rs": script,
        "src/main.rs": 'fn main() { println!("{}{}", a_dep::N, env!("COST")); }',
        "cost": "0",
    }
    project.change(files, {})
    build = "cargo build 2>&1 | grep -o 'Compiling [a-z-]*' >> $DIARY"
    assert head_figure(project, build, "target/debug/app") == 10
    project.commit({"cost": "5"})
    assert head_figure(project, build, "target/debug/app") == 15
    assert diary()[4:] == ["Compiling app"]
