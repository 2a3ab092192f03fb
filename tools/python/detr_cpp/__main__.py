"""The command `detr`."""

import signal
import sys

from detr_cpp._library import light, path, whole


def main() -> int:
    for number in (signal.SIGINT, signal.SIGPIPE):
        if number == signal.SIGPIPE or signal.getsignal(number) is signal.default_int_handler:
            signal.signal(number, signal.SIG_DFL)  # as in a program that is not Python
    arguments = [path(argument) for argument in sys.argv[1:]]
    status = light().call("run_program", lambda _: whole() is not light(), arguments=arguments)
    return int(whole().call("run_program", arguments=arguments) if status is None else status)


if __name__ == "__main__":
    sys.exit(main())
