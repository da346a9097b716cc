"""The controller's loop, its ledger and its view of the models."""
