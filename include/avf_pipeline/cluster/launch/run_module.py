"""`spark-submit run_module.py MODULE ARGUMENT...`: calls `main` of a module in the bundle."""

import sys
from importlib import import_module

from avf.errors import AvfError

if __name__ == "__main__":
    try:
        import_module(sys.argv[1]).main(*sys.argv[2:])
    except AvfError as error:
        sys.exit(f"Error: {error}")
