"""`abreast init` writes a config that works."""

import pytest
from histories import abreast
from tools import program

SOURCE = ("--source", "acme/abreast@v1")
PROJECTS = {
    "python": {
        "requirements.txt": "",
        "tests/test_speed.py": "def test_sum(benchmark):\n    benchmark.pedantic(sum, [range(99)], rounds=3)\n",
    },
    "cmake": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.16)
            project(p C)
            option(P_BUILD_BENCHMARKS "" OFF)
            add_executable(tool main.c)
            if(P_BUILD_BENCHMARKS)
              foreach(name sum)
                add_executable(${PROJECT_NAME}_bench_${name} main.c)
              endforeach()
            endif()""",
        "main.c": "int main(void) { return 0; }",
    },
    "cargo": {
        "Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\nedition = "2021"\n'
        '[[bench]]\nname = "sum"\nharness = false',
        "src/lib.rs": "",
        "benches/sum.rs": "fn main() {}",
    },
    "go": {
        "go.mod": "module p\n",
        "sum/sum.go": "package sum\n",
        "sum/sum_test.go": 'package sum\nimport "testing"\n'
        "func BenchmarkSum(b *testing.B) { for i := 0; i < b.N; i++ {} }",
    },
}


@pytest.mark.parametrize(
    ("kind", "series"),
    [("python", "tests/test_speed.py::test_sum"), ("cmake", "p_bench_sum"), ("cargo", "sum"), ("go", "BenchmarkSum")],
)
def test_the_config_works(project, kind, series):
    if kind != "python":
        program(kind)
    project.commit(PROJECTS[kind])
    assert abreast(project.root, "init", "--no-trial", *SOURCE).code == 0
    result = project.abreast("run", "--json", "--processes=1", "--warmup=0")
    assert result.code == 0, result.err
    assert {one["name"].partition("-")[0] for one in result.report["series"]} == {series}
