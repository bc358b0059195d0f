"""The SentiTPC paper's Figure 11, from the curves of our searches."""

import numpy as np
import pandas as pd

QUANTITIES = ("k", "λ", "Terms kept", "Accuracy")


def compute_incumbent_curve(run: pd.Series, k_bound: float, lambda_bound: float) -> pd.DataFrame:
    """One row per improvement of the best score, scaled to 100 as in section 5.7.1."""
    curve, term_counts = run["curve"], np.array(run["kept"])
    shares = [
        np.array(curve["k"]) / k_bound,
        np.array(curve["lam"]) / lambda_bound,
        term_counts / term_counts.max(),
        curve["score"],
    ]
    return 100 * pd.DataFrame(dict(zip(QUANTITIES, shares, strict=True)), curve["evaluation"])


def add_curve_changes(
    runs: pd.DataFrame, k_bounds: dict[str, float], lambda_bound: float
) -> pd.DataFrame:
    """Add each quantity's last value minus its first, and ``total_variation``.

    ``total_variation`` is the sum of the absolute changes in "Terms kept".
    """
    rows = []
    for _, run in runs.iterrows():
        curve = compute_incumbent_curve(run, k_bounds[run["method"]], lambda_bound).to_numpy()
        total_variation = np.abs(np.diff(curve[:, QUANTITIES.index("Terms kept")])).sum()
        rows.append([*(curve[-1] - curve[0]), total_variation])
    return runs.join(pd.DataFrame(rows, runs.index, [*QUANTITIES, "total_variation"], dtype=float))
