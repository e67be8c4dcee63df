"""Runs a student's pytest on Windows Python, under Wine. Run it on x86-64 Linux:

    python tests/platforms/wine.py

It needs micromamba, and Debian's wine, wine64 and binutils-mingw-w64-x86-64. It downloads Python
from conda-forge and the libraries with pip, all into a temporary folder.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import assignments

PYTHON = "3.11"  # 3.12 aborts under Wine 8
# Libraries written in Rust ask for this function, which Wine 8 has only under an older name.
RANDOM_NUMBERS = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
WINE_SETTINGS = {
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "ucrtbase=native,builtin;mscoree,mshtml=",  # NumPy needs the real ucrtbase
}
MASTER = Path(assignments.__path__[0], "gates", "master.ipynb")
RIGHT_LINE, WRONG_LINE = "return upstream, -upstream", "return -upstream, upstream"


def run(*command):
    subprocess.run(command, check=True)


def install_python(home, repo):
    conda = ["--quiet", "--yes", "--platform=win-64", "--channel=conda-forge"]
    run("micromamba", "create", *conda, "--prefix", home, f"python={PYTHON}")
    Path("random.def").write_text(RANDOM_NUMBERS)
    link = ["x86_64-w64-mingw32-ld", "--shared", "--entry=0", "random.def"]
    run(*link, "-o", home / "bcryptprimitives.dll")
    # This pip takes itself to be on Linux, so it must be told of colorama.
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    pip += ["--platform=win_amd64", f"--python-version={PYTHON}"]
    [wheel] = repo.rglob("*.whl")
    run(*pip, "--target", home / "Lib/site-packages", wheel, "colorama")


def on_windows(home, repo, command, *, status):
    arguments = ["wine", home / "python.exe", "-m", *command.split()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(arguments, cwd=repo, encoding="cp1252", timeout=600, **pipes)
    print(f"$ {command}\n{done.stdout}", flush=True)
    assert done.returncode == status
    return done.stdout


def save(repo, old="", new=""):
    """The solution with one edit, and with Windows's line ends."""
    text = json.dumps(json.loads(MASTER.read_text()), indent=1)
    assert old in text
    [notebook] = repo.glob("*.ipynb")
    notebook.write_text(text.replace(old, new, 1), newline="\r\n")


def try_as_a_student(home, repo):
    assert "Score: 0" in on_windows(home, repo, "pytest -q --tb=line", status=1)
    save(repo)
    assert " passed" in on_windows(home, repo, "pytest -q", status=0)
    save(repo, RIGHT_LINE, WRONG_LINE)
    assert WRONG_LINE in on_windows(home, repo, "pytest -q", status=1)
    save(repo, RIGHT_LINE, "while True: pass")
    assert "did not finish" in on_windows(home, repo, "pytest -q -x", status=1)
    refusal = on_windows(home, repo, "autograder check gates gates.ipynb", status=2)
    assert "Install Docker or Podman" in refusal


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(WINE_SETTINGS, WINEPREFIX=f"{folder}/wine")
        home, repo = Path(folder, "python"), Path(folder, "Zoë's homework")
        run(sys.executable, "-m", "autograder", "release", "gates", "--out", repo)
        install_python(home, repo)
        try:
            try_as_a_student(home, repo)
        finally:
            run("wineserver", "--wait")
    print("All is well under Wine.")


if __name__ == "__main__":
    main()
