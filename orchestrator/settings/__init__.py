"""What the user asks for: options, the campaign's spec and the site profile."""
