"""boltmem-prefill, whose jobs wait after as many tokens as the file PAUSE says, until that file goes."""

import contextlib
import os
import time
from pathlib import Path

from boltmem.engines import prefill_server
from boltmem.engines._prefill.transformers_engine import TransformersEngine

usual = TransformersEngine.prefill


def is_paused(stored):
    with contextlib.suppress(FileNotFoundError):
        return Path(os.environ["PAUSE"]).read_text() == str(stored)


def pausing(engine, job):
    for stored in usual(engine, job):
        yield stored
        while is_paused(stored):
            time.sleep(0.01)


TransformersEngine.prefill = pausing
prefill_server.main()
