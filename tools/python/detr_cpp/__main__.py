"""The command `detr`."""

import signal
import sys

from detr_cpp._library import native


def main() -> int:
    for number in (signal.SIGINT, signal.SIGPIPE):
        if number == signal.SIGPIPE or signal.getsignal(number) is signal.default_int_handler:
            signal.signal(number, signal.SIG_DFL)  # as in a program that is not Python
    return int(native.run_program(sys.argv[1:]))


if __name__ == "__main__":
    sys.exit(main())
