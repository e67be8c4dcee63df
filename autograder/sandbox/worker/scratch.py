"""Moving into a scratch folder, and removing one whatever was left in it."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path


def enter_scratch(folder: Path) -> None:
    os.chdir(folder)
    for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"):
        os.environ[name] = str(folder)
    tempfile.tempdir = str(folder)


def remove_folder(folder: Path) -> None:
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and os.name == "posix":
        # Folders that are locked, or nested thousands deep, defeat rmtree but not these.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)
