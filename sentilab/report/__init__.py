"""Tables and figures from results. Nothing here computes an experiment."""
