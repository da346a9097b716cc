"""The stop rule alone, where it is weakest: the model never improves, and starts just above the target.

The errors are made up. Only labelling lowers the pool's error, so the bound is looked at many times while it is false.
"""

from itertools import product

import numpy as np
from learning_pools import record

from ccladder.models.decisions import stopping
from ccladder.models.records import AUDIT, Floats, Request

_RUNS = 500


def error_at_stop(errors: Floats) -> float:
    """Over the target, which is 1. A run is cut short once its claim can no longer be false."""
    ledger: list[Request] = []
    while True:
        done, audit = len(ledger), stopping.Audit.of(ledger)
        spreads, error = np.ones(len(errors) - done), errors[done:].sum() / len(errors)
        claim = stopping.claim(audit, spreads, len(errors))
        if error <= 1 or (claim.upper_bound or np.inf) <= 1:
            return error
        outlook = stopping.outlook(audit, spreads, spreads, claim.estimate or 0, done)
        for row in range(done, min(done + max(2, min(done // 7, outlook.labels // 3)), len(errors))):
            audited = int((row + 1) * outlook.audit_share) > int(row * outlook.audit_share)
            ledger.append(Request(row, AUDIT if audited else "chosen", "done", errors[row], 0.0, 1.0))


def main() -> None:
    rng, rows = np.random.default_rng(1), []
    for (size, excess), freedom in product(((150, 1.3), (500, 1.2), (3400, 1.05)), (4, 2.5)):
        pools = np.abs(rng.standard_t(freedom, (_RUNS, size)))
        errors = np.array([error_at_stop(pool * excess / pool.mean()) for pool in pools])
        rows.append({"size": size, "excess": excess, "freedom": freedom, "false": (errors > 1).mean()})
    print(record("reliability-worst-case", rows).to_string(index=False))


if __name__ == "__main__":
    main()
