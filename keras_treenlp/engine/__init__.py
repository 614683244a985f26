"""Applies a cell to a whole forest: the schedule and the traversals.

1. The batch becomes one flat forest, and is checked (`forest.py`).
2. It is binarized, if the cell is binary and the trees are not (`binarize.py`).
3. Inner nodes are grouped by their depth from the root (`schedule.py`). A level's inner children
   then all lie in one other level, so the loop keeps only that one and its cost is linear. Grouping
   by height would need a table of all states, which every level would copy.
4. Leaves are computed once for each distinct word.
5. A loop composes the levels (`traversal.py`). For XLA, which compiles anew for each shape, it
   takes tiles of a fixed size instead (`compiled_traversal.py`).

Steps 1 to 3 read no weight, so they run ahead in `tf.data` in a long `fit`, and always with a GPU.

TensorFlow's gradient of a loop forms a whole weight gradient at every level. In training,
`traced_step.py` therefore derives its own, with one product over all levels for each matrix.

Two more traits of TensorFlow shape the code. oneDNN compiles a kernel for each number of rows, so
products are kept out of its sight (`executors.py`, `cells/parts.py`). And a custom gradient is
kept for ever, together with its graph, so it gets only a weak reference (`step.py`).
"""
