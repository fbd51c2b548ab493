"""Ending a long command cleanly, whichever signal asks for it."""

import signal


def interrupt_on_signals() -> None:
    """Make Ctrl-C, `kill` and a closed terminal all raise `KeyboardInterrupt`."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As it is under nohup.
            signal.signal(number, signal.default_int_handler)
