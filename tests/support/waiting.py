"""A task for a helper process, in a module that is quick to import."""

import os
import time


def wait_for_release(_shared, path):
    path.with_suffix(f".{os.getpid()}").touch()
    while not path.exists():
        time.sleep(0.02)
    return os.getpid()
