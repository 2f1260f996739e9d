"""Does Horovod's wrapper around a Keras optimizer work? It breaks apart from the rest of Horovod."""

import math
from collections.abc import Iterator, Sequence

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Rank
from nbkit.rules.excerpts import exception_of, last_lines

KERAS = Check(
    "keras-optimizer-broken",
    "Horovod refuses Keras's default optimizer, or does not average for it.",
    ("horovod", "keras"),
    "https://github.com/horovod/horovod/issues/4290",
)
_OLDER_KERAS = (
    "Horovod needs Keras 2: install tf-keras and set TF_USE_LEGACY_KERAS=1, or use TensorFlow 2.15 with "
    "Horovod 0.28. Or train with hvd.DistributedGradientTape."
)


def judge_keras(ranks: Sequence[Rank]) -> Iterator[Finding]:
    """A refusal is loud and GradientTape still trains, so it only warns. A wrong step is silent."""
    if not all(rank.keras for rank in ranks):
        return
    trials = [trial for rank in ranks for trial in rank.keras]
    done = [trial for trial in trials if trial.weight is not None and trial.expected is not None]
    wrong = [each for each in done if not math.isclose(each.weight or 0, each.expected or 0, rel_tol=1e-4)]
    errors = [trial.error for trial in trials if trial.error]
    if wrong:
        yield KERAS.failed(
            "hvd.DistributedOptimizer takes Keras's optimizer, but does not average its gradients.",
            evidence=f"After one step, a weight is {wrong[0].weight}, not {wrong[0].expected}.",
            fix=_OLDER_KERAS,
        )
    elif errors:
        legacy = "Use tf.keras.optimizers.legacy, which works here, or Horovod 0.28."
        yield KERAS.warned(
            "hvd.DistributedOptimizer does not work with Keras's default optimizer: "
            f"{exception_of(errors[0])}",
            evidence=last_lines(errors[0], 6),
            fix=legacy if any(trial.optimizer == "legacy" for trial in done) else _OLDER_KERAS,
        )
    else:
        yield KERAS.passed(
            "hvd.DistributedOptimizer takes Keras's default optimizer, and makes the right step."
        )
