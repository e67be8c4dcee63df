"""Start this folder as a package under a private name, so that it takes no name a student uses.

Usage: python -P __main__.py (server | runner) FRAMEWORK LIBRARY_FOLDER...
"""

import importlib
import importlib.util
import sys
from pathlib import Path

PACKAGE = "_gradcheck_worker"

if __name__ == "__main__":
    entry, framework, *library_folders = sys.argv[1:]
    del sys.argv[1:]  # students' own argparse calls must find nothing to choke on
    sys.path += [folder for folder in library_folders if folder not in sys.path]

    spec = importlib.util.spec_from_file_location(PACKAGE, Path(__file__).with_name("__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{PACKAGE}.frameworks").use(framework)
    importlib.import_module(f"{PACKAGE}.{entry}").main()
