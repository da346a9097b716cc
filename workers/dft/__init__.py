"""Density functionals: PySCF's solver on faster integrals, and what it gives at one geometry."""
