"""The Jaccard that a mask can be expected to score, from the network's own doubt."""

import numpy as np

from custom_nets.analysis.calibration import QualityFit
from custom_nets.analysis.outlines import Outlines, sigmoid, styled

UNCALIBRATED = QualityFit((-0.5, 1.0, 0.0, 0.0), review_below=0.75)
PRIOR_STRENGTH = 0.5  # Worth a few photos, so that a small validation set cannot fit nonsense.


def quality_features(outlines: Outlines, raw: np.ndarray) -> np.ndarray:
    """One; the mask's Jaccard with its own probabilities; the tight outline's with the generous; the lesion's size."""
    mask, probability = outlines.middle > 0, sigmoid(outlines.untouched)
    area, overlap = np.count_nonzero(mask), float(probability[mask].sum())
    own = overlap / (float(probability.sum()) + area - overlap + 1e-6)
    tight, generous = (int(np.count_nonzero(styled(raw, style) > 0)) for style in (-1, 1))
    agreements = np.clip([own, tight / max(generous, 1)], 0.02, 0.995)
    return np.array([1, *np.log(agreements / (1 - agreements)), np.log(area / mask.size + 1e-3) + 2])


def expected_jaccard(features: np.ndarray, fit: QualityFit) -> float:
    return float(sigmoid(features @ np.array(fit.weights)))


def fit_quality(features: np.ndarray, jaccards: np.ndarray, prior: QualityFit) -> QualityFit:
    """Logistic regression on fractions, pulled towards `prior`."""
    from scipy.optimize import minimize

    def loss(weights: np.ndarray) -> float:
        logits = features @ weights
        penalty = PRIOR_STRENGTH / 2 * np.square(weights - prior.weights).sum()
        return (np.logaddexp(0, logits) - jaccards * logits).sum() + penalty

    return QualityFit(tuple(round(float(w), 4) for w in minimize(loss, prior.weights).x), prior.review_below)
