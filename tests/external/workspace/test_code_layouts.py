"""Other layouts of what real compilers and build tools linked."""

import shutil
import subprocess

import pytest
from tools import program
from workspaces import built

from abreast.errors import JobError

MAIN = '#include <stdio.h>\nint hot(int);\nint main(int n, char **v) { printf("%d", hot(n)); }'
HOT = "int hot(int n) { return n * 42; }\n"
UNUSED = "int unused(int n) { int s = 0; while (n--) s += n * s + 3; return s; }\n"
SOURCES = {"main.c": MAIN, "hot.c": HOT}
EDIT = {"main.c": UNUSED + MAIN}


def config(build, extra=""):
    return f"build = '''{build}'''\n[[benchmark]]\nname = 'b'\nrun = 'true'\n{extra}"


def files(sides, pattern):
    return [next(slot.folder.glob(pattern)).resolve() for slot in sides.slots]


def output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def address(path, symbol="hot"):
    return next(int(line.split()[0], 16) for line in output(program("nm"), path).splitlines() if line.endswith(symbol))


def assert_moves(sides, pattern, run):
    """Over four layouts, `hot` takes each quarter of a cache line on each side, and still works.

    Return whether it had the same address on both sides each time.
    """
    paths, places = files(sides, pattern), []
    layouts = sides.code_layouts([[path] for path in paths])
    for number in range(5, 9):
        assert layouts.use(number)
        places.append([address(path) for path in paths])
        assert [output(*run, cwd=one.root) for one in sides.environments] == ["42", "42"]
    assert [sorted(one % 64 // 16 for one in side) for side in zip(*places, strict=True)] == [[0, 1, 2, 3]] * 2
    return all(base == head for base, head in places)


@pytest.mark.parametrize(
    ("tool", "build"),
    [
        ("cc", "/usr/bin/cc -O2 -o main main.c hot.c"),
        ("ar", "cc -O2 -c hot.c && mkdir t && ar rc t/libh.a hot.o && cc main.c -Lt -lh && rm -r t && mv a.out main"),
        ("ld.gold", "cc -O2 -c *.c && ar rcT h.a hot.o && echo 'main.o h.a' > list && cc -fuse-ld=gold -o main @list"),
        ("ld.lld", "cc -O2 -fuse-ld=lld -o main main.c hot.c"),
        ("clang", "clang -O2 -o main main.c hot.c"),
    ],
)
def test_unchanged_code_has_the_same_address_on_both_sides(project, tool, build):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    project.change(SOURCES, EDIT, config(build))
    with built(project.root) as sides:
        assert assert_moves(sides, "src/main", ["./main"])


LAST = "int last(void) { return 7; }\n"
LOOP = "int hot(int n) { volatile int s = 0; for (int i = 0; i < 42 * n; i++) s += 1; return s + __LINE__ / 9; }\n"


@pytest.mark.parametrize(
    ("flags", "head", "is_independent"),
    [
        ("", "\n" * 300 + LOOP + UNUSED + LAST, False),
        ("", UNUSED + LOOP + LAST, True),
        ("-flto -rdynamic", UNUSED + LOOP + LAST, True),
        ("-flto -rdynamic", "int more(void) { return 3; }\n" + LOOP + UNUSED + LAST, True),
    ],
    ids=["a line number", "reordered", "reordered under LTO", "added under LTO"],
)
def test_code_that_moved_within_its_section_is_placed_independently(project, flags, head, is_independent):
    base = SOURCES | {"hot.c": "\n" * 20 + LOOP + UNUSED + LAST}
    project.change(base, {"hot.c": "\n" * 20 + head}, config(f"cc -O2 -fno-toplevel-reorder {flags} -o main *.c"))
    with built(project.root) as sides:
        layouts, paths = sides.code_layouts(None), files(sides, "src/main")
        places = [[address(path) for path in paths] for number in range(1, 9) if layouts.use(number)]
        assert layouts.moves_changed_code == is_independent
    assert len(places) == 8
    assert (len({head - base for base, head in places}) > 4) == is_independent


def test_a_changed_object_takes_every_offset_though_it_asks_for_more_alignment(project):
    aligned = "__attribute__((aligned(64))) int first(void) { return 1; }\n"
    build = "cc -O2 -c hot.c -o with_a_long_name.o && ar rc h.a with*.o && cc -o main main.c h.a"
    project.change(SOURCES | {"hot.c": aligned + HOT}, {"hot.c": aligned + UNUSED + HOT}, config(build))
    with built(project.root) as sides:
        layouts, paths = sides.code_layouts(None), files(sides, "src/main")
        offsets = [[address(path) % 64 for path in paths] for number in range(1, 5) if layouts.use(number)]
    assert [sorted(side) for side in zip(*offsets, strict=True)] == [[0, 16, 32, 48]] * 2


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize(
    "added", [UNUSED, 'const char more[] = "1234567890"; char room[12] = {1};\n'], ids=["code", "data"]
)
def test_data_takes_every_offset_and_the_same_on_both_sides_unless_it_changed(project, linker, added):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs ld.{linker}")
    hot = "const int table[] = {0, 40}; int sum = 2, zeroed; int hot(int n) { return table[n] + sum + zeroed; }"
    base = SOURCES | {"hot.c": hot}
    project.change(base, {"main.c": added + MAIN}, config(f"cc -O2 -fuse-ld={linker} -o main main.c hot.c"))
    with built(project.root) as sides:
        layouts, paths = sides.code_layouts(None), files(sides, "src/main")
        places = {" table": [], " sum": [], " zeroed": []}
        for number in range(1, 9):
            assert layouts.use(number)
            assert [output(path) for path in paths] == ["42", "42"]
            for symbol, found in places.items():
                found.append([address(path, symbol) % 4096 for path in paths])
    for found in places.values():
        assert all(len({one % 64 // 16 for one in side}) >= 3 for side in zip(*found, strict=True))
        distances = {head - base for base, head in found}
        assert distances == {0} if added == UNUSED else len(distances) > 4


def test_variables_that_were_reordered_are_placed_independently(project):
    first, second, hot = "char first[16];", "char second[16];", "int hot(int n) { return first[n] + second[n] + 42; }"
    build = "cc -O2 -o main main.c hot.c"
    project.change(SOURCES | {"hot.c": first + second + hot}, {"hot.c": second + first + hot}, config(build))
    with built(project.root) as sides:
        layouts, paths = sides.code_layouts(None), files(sides, "src/main")
        places = [[address(path, " first") for path in paths] for number in range(1, 9) if layouts.use(number)]
    assert len({head - base for base, head in places}) > 4


def test_a_go_program_is_shuffled_and_keeps_its_flags(project, monkeypatch):
    program("go")
    monkeypatch.setenv("GOFLAGS", "-ldflags=-X=main.word=set")
    main = "package main\nvar word string\nfunc main() { print(word, %d) }"
    project.change({"main.go": main % 0}, {"main.go": main % 1}, config("go build main.go"))
    with built(project.root) as sides:
        paths = files(sides, "src/main")
        before = [address(path, " main.main") for path in paths]
        assert sides.code_layouts(None).use(1)
        assert all(address(path, " main.main") != was for path, was in zip(paths, before, strict=True))
        assert [subprocess.run([path], capture_output=True).stderr for path in paths] == [b"set0", b"set1"]


def test_a_benchmarks_own_build_is_relinked_though_it_was_stripped(project):
    project.change(SOURCES, EDIT, config("true", "build = 'cc -O2 -o {scratch}/main *.c && strip {scratch}/main'"))
    with built(project.root) as sides:
        assert not any(slot.state.build.cases_share_files for slot in sides.slots)
        assert sides.code_layouts(None).use(1)
        assert len({address(path) % 64 for path in files(sides, "cases/*/main")}) == 1


def test_what_cmake_installed_keeps_its_edited_search_path(project):
    program("cmake")
    lists = """
        cmake_minimum_required(VERSION 3.16)
        project(p C)
        set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
        add_library(hot SHARED hot.c)
        set_target_properties(hot PROPERTIES VERSION 1.2)
        add_executable(main main.c)
        target_link_libraries(main hot)
        install(TARGETS main hot LIBRARY DESTINATION lib)
    """
    build = "CFLAGS=-O2 cmake -B b -DCMAKE_INSTALL_PREFIX=out && make -C b install && rm -r b"
    project.change(SOURCES | {"CMakeLists.txt": lists}, EDIT | {"hot.c": HOT + UNUSED}, config(build))
    with built(project.root) as sides:
        assert_moves(sides, "src/out/lib/libhot.so", ["out/bin/main"])
        assert sides.code_layouts([[path] for path in files(sides, "src/out/bin/main")]).use(1)
        assert output(sides.environments[0].root / "out/bin/main") == "42"


def test_cargo_runs_the_layout_and_builds_nothing_again(project):
    program("cargo")
    main = '#[no_mangle] #[inline(never)] fn hot(n: usize) -> usize { n * 42 }\nfn main() { print!("{}", hot(%s)) }'
    base = {
        "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"',
        "src/main.rs": main % "std::env::args().count()",
    }
    project.change(base, {"src/main.rs": main % "std::env::args_os().count()"}, config("cargo build --release"))
    with built(project.root) as sides:
        assert_moves(sides, "src/target/release/app", ["cargo", "run", "--release"])
        assert all(b".text.rest" in path.read_bytes() for path in files(sides, "src/target/release/app"))


def test_an_extension_from_a_wheel_moves_and_uvs_cache_does_not(project):
    setup = "from setuptools import *\nsetup(name='p', ext_modules=[Extension('hot', ['hot.c'])])"
    install = "python = ['--quiet', '.']\n" + config("true")
    project.change({"setup.py": setup, "hot.c": HOT}, {"hot.c": HOT + UNUSED}, install)
    script = "import ctypes, importlib.util as u; print(ctypes.CDLL(u.find_spec('hot').origin).hot(1), end='')"
    with built(project.root) as sides:
        paths = files(sides, "env/lib/*/site-packages/hot*.so")
        with paths[0].open("rb") as shared_with_the_cache:
            before = paths[0].read_bytes()
            assert_moves(sides, "env/lib/*/site-packages/hot*.so", ["../env/bin/python", "-P", "-c", script])
            assert shared_with_the_cache.read() == before


def test_the_build_is_untouched_and_is_back_for_the_next_job(project):
    project.change(SOURCES, EDIT, config("cc -O2 -o main main.c hot.c"))
    output("cc", "-O2", "-o", "main", "main.c", "hot.c", cwd=project.root)
    plain, seen = (project.root / "main").read_bytes(), []
    (project.root / "main").unlink()
    for _ in range(2):
        with built(project.root) as sides:
            _, path = files(sides, "src/main")
            assert path.read_bytes() == plain
            assert sides.code_layouts([[path.with_name("hot.c")]] * 2) is None
            (layouts := sides.code_layouts(None)).use(1)
            seen.append(path.read_bytes())
            sides.reset_code_layouts()
            assert path.read_bytes() == plain
            layouts.use(1)
    assert sides.progress == ["main is ready from an earlier run", "topic is ready from an earlier run"]
    assert seen[0] == seen[1] != plain == path.read_bytes()


def test_after_a_kill_the_next_job_has_the_build_again(project, monkeypatch):
    project.change(SOURCES, EDIT, config("cc -O2 -o main main.c hot.c"))
    with monkeypatch.context() as patch:
        patch.setattr("abreast.workspace.workspace.restore_originals", lambda slot: None)  # As a kill leaves it.
        with built(project.root) as sides:
            sides.code_layouts(None).use(1)
    assert all(b".text.rest" in path.read_bytes() for path in files(sides, "src/main"))
    with built(project.root) as sides:
        assert all("is ready" in line for line in sides.progress)
        assert not any(b".text.rest" in path.read_bytes() for path in files(sides, "src/main"))
        # If a run builds one side's program again, the other side must not move alone.
        layouts, (base, head) = sides.code_layouts(None), files(sides, "src/main")
        assert layouts.use(1)
        head.write_text("rebuilt")
        assert not layouts.use(2)
        assert head.read_text() == "rebuilt"
        assert b".text.rest" not in base.read_bytes()


@pytest.mark.parametrize("build", ["cc -O2 -g -o main main.c hot.c", "cp /bin/true main"])
def test_identical_code_is_copied_afresh_and_not_relinked(project, build):
    project.change(SOURCES, {"hot.c": "/* A comment. */\n" + HOT}, config(build))
    with built(project.root) as sides:
        before = {path: (path.stat().st_ino, path.read_bytes()) for path in files(sides, "src/main")}
        layouts = sides.code_layouts([[path] for path in before])
        assert layouts.use(1)
        assert layouts.seconds == 0
        for path, (inode, content) in before.items():
            assert path.stat().st_ino != inode
            assert path.read_bytes() == content


def test_a_file_that_one_side_patched_after_its_link_is_relinked_on_neither(project):
    base = SOURCES | {"hot.c": HOT + 'char word[] = "AAAA";', "after": "true"}
    project.change(
        base, EDIT | {"after": "sed -i s/AAAA/BBBB/ main"}, config("cc -O2 -o main main.c hot.c && sh after")
    )
    with built(project.root) as sides:
        before = [path.read_bytes() for path in files(sides, "src/main")]
        assert not sides.code_layouts(None).use(1)
        assert [path.read_bytes() for path in files(sides, "src/main")] == before


def test_a_build_links_though_the_recorder_cannot_start(project):
    project.change(SOURCES, EDIT, config('rm "${COMPILER_PATH%%:*}/linker_hook.py" && cc -o main main.c hot.c'))
    with built(project.root) as sides:
        assert [output(path) for path in files(sides, "src/main")] == ["42", "42"]
        assert sides.code_layouts(None) is None


def test_a_link_that_fails_still_fails_the_build_with_the_linkers_message(project):
    project.change(SOURCES, EDIT, config("cc main.c"))
    with pytest.raises(JobError) as raised, built(project.root):
        pass
    assert "undefined reference" in str(vars(raised.value)) + str(raised.value.args)
