"""Each side runs its own code with real compilers and package managers. Nothing is fetched."""

import os
import shutil
import subprocess
import zipfile

import pytest
from projects import READ_MS
from uv import find_uv_bin

from abreast.workspace.isolation import watch

# It copies a module into the wheel, as a compiled extension would be, also in editable mode.
BACKEND = """
    import pathlib, tomllib, zipfile
    def build_wheel(folder, *_, **__):
        project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
        name, extras = project["name"], project.get("optional-dependencies", {})
        lines = [f"Requires-Dist: {one}" for one in project.get("dependencies", [])]
        for extra, (one,) in extras.items():
            lines += [f"Provides-Extra: {extra}", f"Requires-Dist: {one}; extra == '{extra}'"]
        with zipfile.ZipFile(f"{folder}/{name}-1-py3-none-any.whl", "w") as wheel:
            wheel.write("cost.in", f"{name}.py")
            head = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n"
            wheel.writestr(f"{name}-1.dist-info/METADATA", head + "\\n".join(lines))
            wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")
        return f"{name}-1-py3-none-any.whl"
    build_editable = build_wheel
    """


def needs(*programs):
    is_met = all(map(shutil.which, programs)) and watch.is_supported()
    return pytest.mark.skipif(not is_met, reason=f"needs {' and '.join(programs)}, and seccomp user notification")


def compare(project, command, *flags, cwd="."):
    return project.compare("--max-runs", "2", *flags, *READ_MS, "--", command, cwd=cwd)


def figures(result):
    assert result.code != 2, result.err
    assert result.rows, result.err
    return round(result.row["base"] * 1000), round(result.row["head"] * 1000)


def refusal(result):
    assert result.code == 2, result.err
    return " ".join(result.err.split())


def shell(project, command):
    subprocess.run(["sh", "-c", command], cwd=project.root, check=True, capture_output=True)


@needs("cc", "make")
def test_a_compiled_program_on_the_path_stops_the_run(project, tmp_path, monkeypatch):
    source = '#include <stdio.h>\nint main(void) {{ puts("{}"); }}\n'.format
    project.change({"shop.c": source(10), "Makefile": "shop: shop.c"}, {"shop.c": source(20)})
    shell(project, f"mkdir {tmp_path}/bin && cc -o {tmp_path}/bin/shop shop.c")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    assert "which it did not build" in refusal(compare(project, "shop"))
    assert 'PATH = "{root}:$PATH"' in refusal(compare(project, "shop", "--build", "make"))
    project.write({"abreast.toml": 'env = { PATH = "{root}:$PATH" }'})
    assert figures(compare(project, "shop", "--build", "make")) == (10, 20)


@needs("cc")
def test_a_script_whose_program_loads_an_installed_library_stops_the_run(project, tmp_path, monkeypatch):
    main = '#include <stdio.h>\nint cost(void);\nint main(void) { printf("%d", cost()); }\n'
    cost = "int cost(void) {{ return {}; }}".format
    project.change({"bench": "./main", "main.c": main, "cost.c": cost(10)}, {"cost.c": cost(20)})
    shell(project, f"cc -shared -fPIC -o {tmp_path}/libcost.so cost.c")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    build = "cc -shared -fPIC -o libcost.so cost.c && cc -o main main.c -L. -lcost"
    assert 'LD_LIBRARY_PATH = "{root}"' in refusal(compare(project, "sh bench", "--build", build))


@needs("cargo")
def test_a_cargo_target_folder_for_both_sides(project, tmp_path):
    main = 'fn main() {{ println!("{{}}", {}); }}'.format
    base = {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"', "src/main.rs": main(10)}
    base[".cargo/config.toml"] = f'[build]\ntarget-dir = "{tmp_path}/target"'
    project.change(base, {"src/main.rs": main(20)})
    assert figures(compare(project, "cargo run -q --offline")) == (10, 20)
    project.write({"abreast.toml": f'env = {{ CARGO_TARGET_DIR = "{tmp_path}/target" }}'})
    assert figures(compare(project, "$CARGO_TARGET_DIR/debug/shop", "--build", "cargo build --offline")) == (10, 20)
    forced = f"--offline --target-dir {tmp_path}/target"
    assert f"{tmp_path}/target" in refusal(
        compare(project, f"cargo run -q {forced}", "--build", f"cargo build {forced}")
    )


@needs("node", "npm")
def test_an_npm_workspace_with_linked_node_modules(project):
    base = {
        "package.json": '{"private": true, "workspaces": ["packages/*"]}',
        "packages/core/package.json": '{"name": "@shop/core", "version": "1.0.0"}',
        "packages/core/index.js": "module.exports = 10",
        "bench.js": 'console.log(String(require("@shop/core") + require("other")))',
        ".gitignore": "node_modules\npackage-lock.json",
    }
    project.change(base, {"packages/core/index.js": "module.exports = 20"})
    shell(project, "npm install --offline --no-audit")
    project.write({"node_modules/other/index.js": "module.exports = 1"})
    link = f"ln -sfn {project.root}/node_modules node_modules"
    assert figures(compare(project, "node bench.js", "--build", link)) == (11, 21)
    assert "packages/core/index.js, which is not its own" in refusal(compare(project, f"{link}; node bench.js"))


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Adds a version of the package `dep` to the only index."""
    (tmp_path / "wheels").mkdir()
    variables = {"FIND_LINKS": tmp_path / "wheels", "NO_INDEX": 1, "OFFLINE": 1, "CACHE_DIR": tmp_path / "uv"}
    for name, value in variables.items():
        monkeypatch.setenv(f"UV_{name}", str(value))

    def add(version):
        with zipfile.ZipFile(tmp_path / f"wheels/dep-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("dep.py", f"COST = {version}")
            wheel.writestr(f"dep-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: dep\nVersion: {version}")
            wheel.writestr(f"dep-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"dep-{version}.dist-info/RECORD", "")

    return add


def package(folder, name, rest):
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    project = f'{system}\n[project]\nname = "{name}"\nversion = "1"\nrequires-python = ">=3.11"\n{rest}'
    return {f"{folder}/pyproject.toml": project, f"{folder}/backend.py": BACKEND, f"{folder}/cost.in": "COST = 10"}


@pytest.mark.parametrize("cwd", [".", "packages/app"])
def test_the_lock_and_members_of_a_uv_workspace_count(project, release, cwd):
    release(1)
    project.write({"pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]', ".gitignore": "__pycache__"})
    project.write(package("packages/core", "core", 'dependencies = ["dep"]'))
    project.write(package("packages/app", "app", 'dependencies = ["core"]\n[tool.uv.sources]\ncore.workspace = true'))
    shell(project, f"{find_uv_bin()} lock --no-index")
    release(2)
    project.change({}, {"packages/core/cost.in": "COST = 20"})
    bench = "python -c 'import core, dep; print(core.COST + dep.COST)'"
    assert figures(compare(project, bench, "--python", cwd=cwd)) == (11, 21)
    if cwd != ".":  # The member is only a dependency, and is built at the path of the last head.
        project.write({"packages/core/cost.in": "COST = 30"})
        assert figures(compare(project, bench, "--python", cwd=cwd)) == (11, 31)


def test_the_lock_pins_one_of_conflicting_extras(project, release):
    release(1)
    release(2)
    rest = """
        [project.optional-dependencies]
        old = ["dep<2"]
        new = ["dep>=2"]
        [tool.uv]
        conflicts = [[{ extra = "old" }, { extra = "new" }]]
        """
    project.write(package(".", "shop", rest))
    shell(project, f"{find_uv_bin()} lock --no-index")
    release(3)
    project.change({}, {"cost.in": "COST = 20"}, 'python = ".[new]"')
    assert figures(compare(project, "python -c 'import shop, dep; print(shop.COST + dep.COST)'")) == (12, 22)
