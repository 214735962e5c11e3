"""Tasks that a worker process can import."""

import os
import signal
import time

import xarray as xr


def random_number(context):
    return xr.Dataset({"value": context.rng().random(), "pid": os.getpid()})


def failure(context):
    raise ValueError("this task fails")


_done = []


def slow_random_number(victim, context):
    """The process `victim` is killed in the middle of its second task."""
    time.sleep(0.2)
    if os.getpid() == victim and _done:
        os.kill(victim, signal.SIGKILL)
    _done.append(context.name)
    return random_number(context)
