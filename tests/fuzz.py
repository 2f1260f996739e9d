"""Coverage-guided fuzzing of one kind of input, outside CI.

    pip install atheris
    python tests/fuzz.py "job log" -max_total_time=120

The arguments after the kind are libFuzzer's. An input that ends in a traceback is saved here as crash-*:
its first byte picks the file, and the rest is that file's content.
"""

import os
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nbkit"]):
    from inputs import inputs

if len(sys.argv) < 2 or sys.argv[1] not in inputs():
    sys.exit(f"Name one of: {', '.join(inputs())}")
sample, findings = inputs()[sys.argv[1]], Path.cwd()
names = list(sample.files)


def survives(data):
    if data:
        sample.survives(names[data[0] % len(names)], data[1:])


os.chdir(tempfile.mkdtemp(prefix="nbkit-fuzz-"))
sample.lay_out()
Path("corpus").mkdir()
for number, name in enumerate(names):
    Path("corpus", str(number)).write_bytes(bytes([number]) + sample.files[name])
atheris.Setup(
    [sys.argv[0], "corpus", f"-artifact_prefix={findings}/", "-timeout=20", *sys.argv[2:]], survives
)
atheris.Fuzz()
