"""Scores per case, intervals, paired tests and subgroups."""
