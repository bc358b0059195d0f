"""The arm builder that the papers share, and the steps and measures that only one paper needs."""
