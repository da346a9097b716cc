"""Reading a campaign from outside its controller."""
