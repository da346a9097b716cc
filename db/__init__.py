"""The schema, its migrations and the store: the only place with SQL."""
