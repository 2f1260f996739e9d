"""Puts the fault named in $FAULT into a real Horovod. Python imports this by itself, from PYTHONPATH."""

import ctypes
import os
import sys
import time

FAULT = os.environ.get("FAULT")
IS_RANK = "PMI_RANK" in os.environ
IS_LAST = os.environ.get("PMI_RANK") == "1"


class Tape:
    def __init__(self, tape, change):
        self.gradient = lambda *arguments: [change(each) for each in tape.gradient(*arguments)]


def spoil(hvd):
    real = dict(vars(hvd))
    if FAULT == "unaveraged":
        hvd.DistributedGradientTape = lambda tape: tape
    elif FAULT == "summed":
        hvd.DistributedGradientTape = lambda tape: real["DistributedGradientTape"](tape, op=hvd.Sum)
    elif FAULT == "no-gradient":
        hvd.DistributedGradientTape = lambda tape: Tape(
            real["DistributedGradientTape"](tape), lambda g: 0 * g
        )
    elif FAULT == "no-broadcast":
        hvd.broadcast_variables = lambda *arguments, **options: None
    elif FAULT == "wrong-collectives" and IS_LAST:
        hvd.allreduce = lambda *arguments, **options: real["allreduce"](*arguments, **options) + 1
        hvd.broadcast = lambda *arguments: real["broadcast"](*arguments)[::-1]
        hvd.allgather = lambda *arguments: real["allgather"](*arguments)[1:]
    elif FAULT in ENDINGS and IS_LAST:
        hvd.broadcast_variables = lambda *arguments, **options: ENDINGS[FAULT]()


ENDINGS = {
    "exception": lambda: 1 / 0,
    "segfault": lambda: ctypes.string_at(0),
    "quiet-exit": lambda: os._exit(0),
    "hang": lambda: time.sleep(3600),
}


class CrashOnImport:
    def find_spec(self, name, *_):
        if name == "horovod.tensorflow":
            ctypes.string_at(0)


if FAULT == "crash-on-import":
    sys.meta_path.insert(0, CrashOnImport())
elif FAULT == "world-of-one":
    for name in ("PMI_FD", "PMI_PORT", "PMI_SIZE"):
        os.environ.pop(name, None)
elif FAULT == "no-cuda-libraries":
    import tensorflow

    tensorflow.test.is_built_with_cuda = lambda: True  # like a CUDA build, it then finds no GPU
elif IS_RANK:
    import horovod.tensorflow

    spoil(horovod.tensorflow)
