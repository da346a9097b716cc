"""What a controller writes for those who watch it."""
