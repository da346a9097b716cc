"""A flat map of the latent space."""

import numpy as np
from scipy.sparse.linalg import svds

from ccladder.models.learners.encoding import Inputs
from ccladder.models.learners.teacher import Learner
from ccladder.models.records import Atlas, Mask

_LABELLED, _OTHERS = 400, 1200  # rows on the map, at most


def draw_atlas(learner: Learner, inputs: Inputs, labelled: Mask) -> Atlas:
    """The same rows are drawn each time, as far as can be, and the axes keep their signs: the map should not jump."""
    order = np.random.default_rng(0).permutation(len(labelled))
    rows = np.sort(np.r_[order[labelled[order]][:_LABELLED], order[~labelled[order]][:_OTHERS]])
    latent = learner.latent(inputs.take(rows)).double().numpy()
    latent = np.pad(latent - latent.mean(axis=0), (0, 2))  # svds needs more rows and columns than axes
    if not latent.any():
        return Atlas(rows, np.zeros((len(rows), 2)), np.zeros(2))
    left, sizes, _ = svds(latent, k=2, tol=1e-3, v0=np.random.default_rng(0).normal(size=min(latent.shape)))
    places = (left * sizes)[: len(rows), np.argsort(-sizes)]
    places *= np.where((places**3).sum(axis=0) < 0, -1, 1)
    return Atlas(rows, places, (places**2).sum(axis=0) / (latent**2).sum())
