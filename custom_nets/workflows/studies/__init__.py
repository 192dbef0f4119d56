"""`dermseg study`: variants, seeds and folds, run through the bundles and gathered into one table."""
