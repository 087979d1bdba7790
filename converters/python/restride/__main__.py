"""The `restride` command of an installed package, which hands over to the program inside it."""

import os
import signal
import sys

from restride._environment import CUDNN_VARIABLE, preferred_cudnn


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "bin", "restride")
    if not os.path.exists(program):
        sys.exit("restride: this package has no program; install it with pip, without RESTRIDE_BUILD_TOOLS=OFF")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, ["restride", *sys.argv[1:]], {**os.environ, CUDNN_VARIABLE: preferred_cudnn()})


if __name__ == "__main__":
    main()
