"""Training pages from real typesetters, with exact truth. Run it as `./run typeset`."""
