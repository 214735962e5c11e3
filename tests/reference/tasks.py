"""Tasks that a worker process can import."""

import os

import xarray as xr


def random_number(context):
    return xr.Dataset({"value": context.rng().random(), "pid": os.getpid()})


def failure(context):
    raise ValueError("this task fails")
