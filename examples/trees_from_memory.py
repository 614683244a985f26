"""Trees from objects that you already have: head indices, nltk trees and Python's `ast`."""

import ast

import nltk

from keras_treenlp.trees import Tree

# 1. A dependency parse. With spaCy, the three lists hold `text`, `head.i` and `dep_` of each token.
words = ["The", "soup", "was", "not", "bad"]
heads = [1, 2, 2, 2, 2]  # The root is its own head.
relations = ["det", "nsubj", "ROOT", "neg", "acomp"]
tree = Tree.from_parents(heads, tokens=words, categories=relations)
print(tree)

# A model gives one result per node, in pre-order, and `token_nodes` says which is whose.
# The size of each node's phrase stands in here for `model.predict([tree])[0]`.
per_node = [stop - start for start, stop in tree.spans()]
print({word: per_node[node] for word, node in zip(words, tree.token_nodes(), strict=True)})


# 2. A constituency parse from nltk. A word and its tag become one node.
def is_tagged_word(node: nltk.Tree) -> bool:
    return isinstance(node[0], str)


parse = nltk.Tree.fromstring("(S (NP (DT The) (NN soup)) (VP (VBD was) (RB not) (JJ bad)))")
tree = Tree.from_nested(
    parse,
    children=lambda node: [] if is_tagged_word(node) else node,
    token=lambda node: node[0] if is_tagged_word(node) else None,
    category=nltk.Tree.label,
)
print(tree)


# 3. Python code. Names and constants are the words; other leaves, such as `Add`, have none.
def word_of(node: ast.AST) -> str | None:
    return ast.unparse(node) if isinstance(node, ast.Name | ast.Constant) else None


tree = Tree.from_nested(
    ast.parse("price * 2 + tip", mode="eval").body,
    children=lambda node: [] if word_of(node) else ast.iter_child_nodes(node),
    token=word_of,
    category=lambda node: type(node).__name__,
)
print(tree)
