"""Training pages from real typesetters, with exact truth. Run it as `python -m tools.datasets.typeset`."""
