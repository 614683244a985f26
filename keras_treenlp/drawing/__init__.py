"""Trees in the terminal, as SVG and as a page. Nothing here imports TensorFlow."""
