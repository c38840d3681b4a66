"""A quicker `python -m MODULE`, for the hundreds of short pytest runs that the tests start.

A third of such a run goes on collecting garbage among the objects that its imports made.
"""

import atexit
import gc
import os
import runpy
import sys

if __name__ == "__main__":
    del sys.argv[0]
    sys.path[0] = os.getcwd()
    gc.disable()
    __import__(sys.argv[0])
    gc.freeze()
    atexit.register(gc.freeze)
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
