"""Fast scoring of many similar models on one split.

``candidates`` converts a search's points to models, and ``scorer`` dispatches those to the solvers.
``folds`` and ``problem`` hold the data. Each other module is a solver or a numerical routine.
"""
