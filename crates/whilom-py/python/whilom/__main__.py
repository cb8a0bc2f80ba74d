"""The `whilom` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command line, and return its exit status."""
    # Python's handler would only note a Ctrl-C, and the command would go on waiting for its input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["whilom", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
