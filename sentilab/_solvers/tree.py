"""One tree of a random forest, on non-negative sparse columns.

Trees on text are chains: a split separates the few rows that contain one term. Each row therefore
stores the index of its node, a split touches only the non-zeros of its column, and the validation
rows are routed with the training rows, so that no tree is ever stored.
"""

from typing import NamedTuple

import numpy as np

from sentilab._solvers.problem import CompressedMatrix
from sentilab._solvers.random_numbers import draw_random_integer
from sentilab._utils.compiled import inline, kernel
from sentilab._utils.types import Array


class TreeData(NamedTuple):
    rows: CompressedMatrix
    columns: CompressedMatrix  # each in descending order of value
    validation_columns: CompressedMatrix
    only_row: Array  # of each column that occurs in a single row; otherwise -1
    y: Array
    impurity_terms: Array  # per count c: c log c for entropy, c squared for Gini
    gini: bool
    max_depth: int


class TreeState(NamedTuple):
    weight: Array  # how often the bootstrap drew each row
    node: Array  # of each row; -1 if it was not drawn
    validation_node: Array
    counts: Array  # nodes by classes
    validation_counts: Array
    max_singleton_weight: Array  # scratch space, per class
    pool: Array  # each node has a slice of it, with every column that may vary in that node
    last_pool_node: Array  # per column, the last node whose slice includes it
    n_features: int  # selected columns, including all-zero ones
    max_features: int  # columns to try per node
    state: Array


@kernel
def grow_tree(data: TreeData, tree: TreeState, n_active_columns: int) -> None:
    n_nodes = 1
    # Each entry: node, depth, the two ends of its pool slice, and the first free pool index.
    stack = [(0, 0, 0, n_active_columns, n_active_columns)]
    while stack:
        node, depth, first, last, free_index = stack.pop()
        if depth == data.max_depth or not _needs_split(tree, node):
            continue
        column, threshold, last = _find_best_split(data, tree, node, first, last)
        if column < 0:
            continue
        child, n_nodes = n_nodes, n_nodes + 1
        n_entries = _split_node(data, tree, node, child, column, threshold)
        stack.append((node, depth + 1, first, last, free_index))
        if n_entries < min(last - first, len(tree.pool) - free_index) and _needs_split(tree, child):
            first, last = free_index, _collect_node_columns(data, tree, child, column, free_index)
            free_index = last
        stack.append((child, depth + 1, first, last, free_index))


@inline
def _count_samples(tree: TreeState, node: int) -> int:
    size = 0
    for c in range(tree.counts.shape[1]):
        size += tree.counts[node, c]
    return size


@inline
def _needs_split(tree: TreeState, node: int) -> bool:
    """A node needs splitting only if it is impure and some validation row has reached it."""
    n_classes = 0
    for c in range(tree.counts.shape[1]):
        n_classes += tree.counts[node, c] > 0
    return n_classes > 1 and tree.validation_counts[node] > 0


@inline
def _split_node(
    data: TreeData, tree: TreeState, node: int, child: int, column: int, threshold: float
) -> np.int64:
    """Move the rows above the threshold to ``child``, and count their non-zeros."""
    n_entries = np.int64(0)
    starts, indices, values = data.columns
    for p in range(starts[column], starts[column + 1]):
        i = indices[p]
        if tree.node[i] == node and values[p] > threshold:
            tree.node[i] = child
            tree.counts[child, data.y[i]] += tree.weight[i]
            tree.counts[node, data.y[i]] -= tree.weight[i]
            n_entries += np.int64(data.rows.starts[i + 1] - data.rows.starts[i])
    starts, indices, values = data.validation_columns
    for p in range(starts[column], starts[column + 1]):
        if tree.validation_node[indices[p]] == node and values[p] > threshold:
            tree.validation_node[indices[p]] = child
            tree.validation_counts[child] += 1
    tree.validation_counts[node] -= tree.validation_counts[child]
    return n_entries


@inline
def _collect_node_columns(
    data: TreeData, tree: TreeState, node: int, column: int, free_index: int
) -> int:
    """Give a small new node a pool slice with only the columns of its rows; return its end."""
    for p in range(data.columns.starts[column], data.columns.starts[column + 1]):
        i = data.columns.indices[p]
        if tree.node[i] == node:
            for q in range(data.rows.starts[i], data.rows.starts[i + 1]):
                if tree.last_pool_node[data.rows.indices[q]] < node:
                    tree.last_pool_node[data.rows.indices[q]] = node
                    tree.pool[free_index] = data.rows.indices[q]
                    free_index += 1
    return free_index


@inline
def _find_best_split(
    data: TreeData, tree: TreeState, node: int, first: int, last: int
) -> tuple[int, float, int]:
    """Find the best split among ``max_features`` random columns, or more until one of them varies.

    Columns found absent from the node leave its pool slice, whose new end is returned.
    """
    pool, size = tree.pool, _count_samples(tree, node)
    best, best_column, best_threshold = -np.inf, -1, 0.0
    for c in range(len(tree.max_singleton_weight)):
        tree.max_singleton_weight[c] = 0
    # Draws outside the slice find nothing; how many fall inside is hypergeometric.
    n_draws, larger, state = 0, max(tree.max_features, last - first), tree.state[0]
    for drawn in range(min(tree.max_features, last - first)):
        number, state = draw_random_integer(tree.n_features - drawn, state)
        n_draws += number < larger - n_draws
    while first < last and best_column < 0:
        end, n_draws = first + max(n_draws, 1), 1
        for p in range(first, end):
            number, state = draw_random_integer(last - p, state)
            pool[p], pool[p + number] = pool[p + number], pool[p]
        for p in range(end - 1, first - 1, -1):
            column = pool[p]
            row = np.uint32(max(data.only_row[column], 0))
            is_singleton, is_present = data.only_row[column] >= 0, tree.node[row] == node
            # Most columns split off one row, which is best only if heaviest in its class so far.
            if (
                not is_singleton
                or tree.weight[row] * is_present > tree.max_singleton_weight[data.y[row]]
            ):
                if is_singleton:
                    tree.max_singleton_weight[data.y[row]] = tree.weight[row]
                is_present, purity, threshold = _find_best_threshold(data, tree, node, size, column)
                if purity > best:
                    best, best_column, best_threshold = purity, column, threshold
            if not is_present:
                end, last = end - 1, last - 1
                pool[p], pool[end], pool[last] = pool[end], pool[last], column
        first = end
    tree.state[0] = state
    return best_column, best_threshold, last


@inline
def _find_best_threshold(
    data: TreeData, tree: TreeState, node: int, size: int, column: int
) -> tuple[bool, float, float]:
    """Whether the column occurs in the node, and its purest split's purity and threshold."""
    starts, indices, values = data.columns
    above, best, threshold, previous = 0, -np.inf, 0.0, 0.0
    for p in range(starts[column], starts[column + 1]):
        i = indices[p]
        if tree.node[i] == node:
            if above and values[p] < previous:
                purity = _compute_purity(data, tree, node, size, above)
                if purity > best:
                    best, threshold = purity, (values[p] + previous) / 2
            tree.counts[-1, data.y[i]] += tree.weight[i]
            above, previous = above + tree.weight[i], values[p]
    if 0 < above < size:  # between the smallest value and the zeros
        purity = _compute_purity(data, tree, node, size, above)
        if purity > best:
            best, threshold = purity, previous / 2
    for c in range(tree.counts.shape[1]):
        tree.counts[-1, c] = 0
    return above > 0, best, threshold


@inline
def _compute_purity(data: TreeData, tree: TreeState, node: int, size: int, above: int) -> float:
    high = low = 0.0
    for c in range(tree.counts.shape[1]):
        high += data.impurity_terms[tree.counts[-1, c]]
        low += data.impurity_terms[tree.counts[node, c] - tree.counts[-1, c]]
    if data.gini:
        return high / above + low / (size - above)
    return (high - data.impurity_terms[above]) + (low - data.impurity_terms[size - above])
