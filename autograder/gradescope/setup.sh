#!/usr/bin/env bash
# Gradescope runs this as root, once, to build the image in which submissions are graded.
set -euo pipefail

# The zip is unpacked in /autograder/source, but what runs may be a copy of this file.
here=$(dirname "$0")
for folder in "$here" "$here/source" /autograder/source; do
    [ -f "$folder/python-version.txt" ] && break
done
cd "$folder"

# Student code runs as another user, who must be able to read Python and its libraries.
prefix=/opt/gradcheck
umask 022

apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3-venv

# Ubuntu 22.04 has only Python 3.10 and a release candidate of 3.11, so ours comes from
# conda-forge. Rattler is the conda project's installer library; its API still changes.
installer=$(mktemp --directory)
trap 'rm -rf "$installer"' EXIT
python3 -m venv "$installer"
"$installer/bin/pip" install --no-cache-dir py-rattler==0.30.0
XDG_CACHE_HOME=$installer "$installer/bin/python" - "$(cat python-version.txt)" "$prefix" <<'END'
import asyncio
import sys

from rattler import VirtualPackage, install, solve

version, prefix = sys.argv[1:]
wanted = [f"python {version}.*", "pip"]
packages = asyncio.run(solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect()))
asyncio.run(install(packages, prefix, show_progress=False))
END

"$prefix/bin/python3" -m pip install --no-cache-dir --root-user-action=ignore \
    ./gradcheck-*.whl --requirement requirements.txt

# Better that the build fails than that every submission does.
"$prefix/bin/python3" -I -c "import autograder.gradescope.__main__"
