"""The computer time that a check has used, which does not grow when the computer is busy."""

import os
import time


def seconds_used() -> float:
    """This thread's, and that of the programs that it has run, such as the C++ compiler."""
    times = os.times()
    return time.thread_time() + times.children_user + times.children_system
