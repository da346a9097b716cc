"""Commands that need no campaign of their own."""
