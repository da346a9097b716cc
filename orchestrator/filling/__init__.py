"""The ways to fill a row of the ledger: workers, a table or the user."""
