import os
import subprocess
import sys

_GROWTH = """import psutil, torch
from trainables.encoders.precision import fast_arithmetic
layer, sizes = torch.nn.Linear(256, 256), []
with torch.no_grad(), fast_arithmetic(torch.device("cpu"), "float32"):
    for rows in range(600, 0, -1):
        layer(torch.ones(rows, 256))
        sizes.append(psutil.Process().memory_info().rss)
print(sizes[-1] - sizes[100])"""


def test_memory_does_not_grow_with_the_number_of_batch_shapes():
    environment = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    grown = int(subprocess.check_output([sys.executable, "-c", _GROWTH], env=environment))
    assert grown < 30_000_000  # with a kernel kept for every shape, it is about 250 MB
