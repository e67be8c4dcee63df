"""Where Python and its libraries lie, and how to start a worker's interpreter."""

import importlib.util
import os
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

from autograder.errors import UserError
from autograder.sandbox.worker.frameworks import FRAMEWORKS

OUR_PACKAGES = ("assignments", "autograder", "gradcheck", "gradcheck_student", "reference")
WORKER_NEEDS = (*FRAMEWORKS, "msgspec", "psutil", "landlockpy", "seccompy")

# What compiled libraries, fonts and time zones need. None of it is about a person.
SYSTEM_PATHS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/fonts", "/usr/share/zoneinfo", "/etc/localtime", "/etc/mime.types"),
    *("/usr/share/matplotlib", "/etc/matplotlibrc", "/dev/urandom"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"),
)

# Of the grader's environment, only what an interpreter needs in order to start.
INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT")
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def require_framework(framework: str) -> None:
    if importlib.util.find_spec(framework) is None:
        raise UserError(
            f"this assignment needs {framework}, which is not installed. "
            f"Run `pip install {framework}`."
        )


def command(entry: str, framework: str) -> list[str]:
    script = Path(__file__).with_name("worker") / "__main__.py"
    python = [sys.executable, "-P", "-s", "-X", "utf8"]
    return [*python, str(script), entry, framework, *library_folders()]


def environment(framework: str) -> dict[str, str]:
    return {
        **FRAMEWORKS[framework].environment,
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        **dict.fromkeys((*ONE_THREAD, "VECLIB_MAXIMUM_THREADS"), "1"),
        "PATH": os.environ["PATH"] if os.name == "nt" else os.defpath,  # Windows finds DLLs by it
        "PYTHONHASHSEED": "0",
        "MPLBACKEND": "Agg",
        "MALLOC_ARENA_MAX": "1",  # or each thread reserves its own heap
    }


@cache
def library_folders() -> list[str]:
    """Never taken from sys.path, where an editable install puts a whole repository."""
    folders = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    folders += site.getsitepackages()
    for name in WORKER_NEEDS:
        spec = importlib.util.find_spec(name)
        if spec and spec.origin and spec.submodule_search_locations:
            folders.append(str(Path(spec.origin).parents[1]))
    return [folder for folder in dict.fromkeys(folders) if Path(folder).is_dir()]


def readable_paths() -> list[str]:
    standard_library = [sysconfig.get_path("stdlib"), str(Path(sys.base_prefix, "lib"))]
    compiled = filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return [*standard_library, *library_folders(), *compiled, *SYSTEM_PATHS]


def our_paths() -> list[str]:
    """Where we run from, and any other copy among the libraries."""
    beside_us = [str(Path(__file__).resolve().parents[2] / name) for name in OUR_PACKAGES]
    return [*beside_us, *package_paths(OUR_PACKAGES)]


@cache
def package_paths(names: tuple[str, ...]) -> tuple[str, ...]:
    """Where these top-level modules are installed, here or in the Python that we stem from."""
    folders = {*library_folders(), *site.getsitepackages([sys.base_prefix])}
    files = [name + suffix for name in names for suffix in ("", ".py")]
    paths = (Path(folder, file) for folder in folders for file in files)
    return tuple(sorted(str(path) for path in paths if path.exists()))
