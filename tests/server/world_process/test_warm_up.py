import subprocess
import sys

UNLOADED = """
import sys
from numba.core.dispatcher import Dispatcher
from lanelife.server.world_process import warm_up

warm_up._compile_the_rest()
for module, names in [(name, vars(module)) for name, module in sys.modules.items()]:
    if module.startswith(("lanelife.kernel.engine", "lanelife.kernel.parking", "lanelife.kernel.selections")):
        print(*(name for name, each in names.items() if isinstance(each, Dispatcher) and not each.signatures))
"""


def test_the_second_process_of_a_first_compile_takes_all_that_a_tick_can_call_but_the_tick():
    left = subprocess.run([sys.executable, "-c", UNLOADED], check=True, capture_output=True, text=True).stdout
    for_keyframes = {"find_misplaced", "order_all", "restore_waits"}  # which are read before the first tick
    assert set(left.split()) == {"advance", "do_part", *for_keyframes}
