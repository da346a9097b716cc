"""MP2, CCSD and (T) as tensor contractions in torch, for closed shells and high-spin open shells.

Indices: i, j, k, l, m are occupied, a to e virtual, and p, q, r, s any active orbital. Spin is 0 for α and 1
for β. Doubles and two-electron integrals are laid out as [i, a, j, b], with (i, a) of the first spin.
"""
