"""One rank of a sharded model: `rank.py SOURCE FOLDER tensor|pipeline` prints whether its logits are mlx-lm's own."""

import sys

import mlx.core as mx
from mlx_lm.utils import sharded_load

from boltmem.engines import mlx_lm

source, folder, way = sys.argv[1:]
groups = {f"{way}_group": mx.distributed.init(strict=True, backend="ring")}
tokens = mx.array([[5, 80, 17, 200, 3, 99, 42]])
expected = sharded_load(folder, **groups)[0](tokens)
mx.eval(expected)
for _ in ("prepares", "attaches"):
    print(mx.array_equal(mlx_lm.sharded_load(source, **groups)[0](tokens), expected).item())
