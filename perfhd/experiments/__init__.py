"""The experiments that several notebooks share, so that they also share their cached results."""
