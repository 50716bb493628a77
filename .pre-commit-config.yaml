# The quick checks of .ci/run, with the versions that the lock files name. `scripts/setup requirements-dev.lock` installs them.
repos:
  - repo: local
    hooks:
      - { id: ruff, name: ruff, entry: .venv/bin/ruff check --fix, language: system, types: [python] }
      - { id: format, name: ruff format, entry: .venv/bin/ruff format, language: system, types: [python] }
      - { id: mypy, name: mypy, entry: .venv/bin/mypy, language: system, files: ^src/.*\.py$, pass_filenames: false }
      - { id: imports, name: layers, entry: .venv/bin/lint-imports, language: system, files: ^src/.*\.py$, pass_filenames: false }
      - { id: js, name: JavaScript, entry: scripts/lint-js, language: system, types: [javascript], pass_filenames: false }
