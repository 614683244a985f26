"""Runs a tree network as machine code that is generated from its program. Imports no TensorFlow.

1. Lower (`engine/programs.py`). The cell is traced, and a rule in `engine/lowering_rules.py` turns
   each op into operations on rows. A new op is one rule there, and one line in
   `tests/native/test_ops.py`. The result is a `Program`, which is plain data and can be printed.
2. Complete it with a head (`heads.py`) and with gradients (`gradients.py`).
3. Place each value (`storage.py`). Pointwise work is fused into its only reader. Work on weights
   alone runs once a step, and a weight's gradient is one product over all levels.
4. Generate loops for the exact widths (`loops.py`, `walk.py`, `products.py`).
5. Run (`walker.py`). A batch is cut into pieces that fit the cache. The pieces are dealt into
   lanes: fixed shares of the work, each of which sums its own gradients. Those sums are added in a
   fixed order, and a random draw is a hash of the step and the row. So the result does not depend
   on which thread ran which lane (`crew.py`).
6. Update the variables in their own memory (`updates.py`, `compat/variable_memory.py`).

Machine code checks only the indices that a cell computes itself. All others are checked before, in
`forest.py` and the walker, and a program from a file in `checking.py`.

The greedy parser's equations become programs too (`row_functions.py`). `sentence_loops.py` picks
their rows, from the lengths of the sentences alone.
"""
