"""`python -m ldastats` is the command line."""

import sys

from ldastats.cli import main

if __name__ == "__main__":
    sys.exit(main())
