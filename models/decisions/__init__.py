"""From a forecast and the ledger to what to compute next, and when to stop."""
