"""What runs on a compute node: one request in, one result out."""
