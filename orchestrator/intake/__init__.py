"""From the user's files to a stored campaign, and later additions to it."""
