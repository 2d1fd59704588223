import gc
import sys

from uav_sim.cli import main

status = main()
gc.freeze()  # collecting numba's objects would add half a second to every command
sys.exit(status)
