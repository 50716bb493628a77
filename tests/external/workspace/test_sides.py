"""Which code each side is, and that the user's repository is left alone."""

import shutil

import pytest
from projects import READ_MS


def figures(result):
    return round(result.row["base"] * 1000), round(result.row["head"] * 1000)


@pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="needs a C compiler and make")
def test_a_stale_program_in_the_working_tree_is_not_measured(project):
    source = '#include <stdio.h>\nint main(void) {{ puts("{}"); }}\n'.format
    project.commit({"cost.c": source(10)})
    project.git("-c", "alias.m=!make cost", "m")
    project.write({"cost.c": source(20)})
    (project.root / "cost").rename(project.root / "zcost")
    project.write({"Makefile": "zcost: cost.c\n\tcc -o $@ $<\n"})
    result = project.compare("--head-files", "Makefile", "--build", "make", *READ_MS, "--", "./zcost")
    assert figures(result) == (10, 20)


@pytest.mark.skipif(not (shutil.which("cc") and shutil.which("ldd")), reason="needs a C compiler and ldd")
def test_a_program_that_loads_an_installed_copy_of_its_library_stops_the_run(project, tmp_path):
    installed = tmp_path / "installed"
    installed.mkdir()
    build = f"""
        cc -shared -fPIC -o libcost.so cost.c && cp libcost.so {installed}
        cc -o main main.c -L. -lcost -Wl,--enable-new-dtags,-rpath,{installed}
        """
    main = '#include <stdio.h>\nint cost(void);\nint main(void) { printf("%d", cost()); }\n'
    project.change(
        {"build": build, "main.c": main, "cost.c": "int cost(void) { return 10; }"},
        {"cost.c": "int cost(void) { return 20; }"},
    )
    refused = project.compare("--build", "sh build", *READ_MS, "--", "./main")
    assert refused.code == 2
    assert 'LD_LIBRARY_PATH = "{root}"' in refused.err
    project.write({"abreast.toml": 'env = { LD_LIBRARY_PATH = "{root}" }'})
    assert figures(project.compare("--build", "sh build", *READ_MS, "--", "./main")) == (10, 20)
