"""`python -m swimlane_merge`, for an environment that is not on the PATH."""

import os
import sys

from . import SwimlaneError, find_binary

if __name__ == "__main__":
    try:
        binary = find_binary()
        os.execv(binary, [str(binary), *sys.argv[1:]])
    except (SwimlaneError, OSError) as error:
        sys.exit(f"error: {error}")
