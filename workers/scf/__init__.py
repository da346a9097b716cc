"""Finding an electronic state, and converging its orbitals."""
