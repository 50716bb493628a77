"""Environment variables: those that separate the sides' builds and caches, and those withheld from them."""

from collections.abc import Mapping
from pathlib import Path

from abreast.system.git import outside_any_repository
from abreast.system.secrets import OWN_SECRETS

_JIT_CACHES = (
    "TRITON_CACHE_DIR",
    "TILELANG_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "CUDA_CACHE_PATH",
    "NUMBA_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "MIOPEN_CUSTOM_CACHE_DIR",
    "MIOPEN_USER_DB_PATH",
    "TT_METAL_CACHE",
)
# Setting one of these changes behaviour, so it is only redirected if the user has set it.
_CACHES_IF_SET = ("JAX_COMPILATION_CACHE_DIR", "PYTHONPYCACHEPREFIX", "TILELANG_TMP_DIR")
# Without these, each side builds inside its own tree.
SHARED_BUILD_FOLDERS = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "UV_PROJECT_ENVIRONMENT")

# Files through which a process could set the outputs, variables or path of the job's later steps.
_RUNNER_FILES = frozenset(
    f"{service}_{name}"
    for service in ("GITHUB", "GITEA", "FORGEJO")
    for name in ("ENV", "OUTPUT", "PATH", "STATE", "STEP_SUMMARY")
)
_SECRET_INPUTS = ("TOKEN", "STORE-TOKEN", "SMTP-PASSWORD", "WEBHOOK-URL")


def cache_variables(folder: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    names = [*_JIT_CACHES, *(name for name in _CACHES_IF_SET if inherited.get(name))]
    for name in names:
        (folder / name.lower()).mkdir(parents=True, exist_ok=True)
    return {name: str(folder / name.lower()) for name in names}


def inherited_variables() -> dict[str, str]:
    # Some runners pass an action's inputs on as variables.
    inputs = {f"INPUT_{name.replace('-', sign)}" for name in _SECRET_INPUTS for sign in "-_"}
    withheld = OWN_SECRETS | _RUNNER_FILES | inputs
    return {
        name: value
        for name, value in outside_any_repository().items()
        if name not in withheld and not name.startswith("ABREAST_CI_")
    }
