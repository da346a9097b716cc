"""From features and labels to a forecast: the encoding, the Gaussian process and the networks."""
