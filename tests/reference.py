"""Plain recursion, one node at a time. It shares no traversal code with the layer."""

import tensorflow as tf

from keras_treenlp.cells import Categories, Children


def naive_outputs(encoder, tree, vectors, category_ids=None):
    """The output of each node in pre-order, from one row of `vectors` per node."""
    cell = encoder.cell
    nodes, positions = tree.nodes(), tree.positions()
    children = [[] for _ in nodes]
    for node, parent in enumerate(tree.parents()[1:], 1):
        children[parent].append(node)
    outputs = {}

    def category(node):
        return 0 if category_ids is None else category_ids[node]

    def word(node):
        return vectors[node : node + 1] * (nodes[node].token is not None)

    def leaf(node):
        inputs = word(node)
        if encoder.num_categories:
            inputs += encoder.category_vectors[category(node)]
        return cell.leaf(inputs), category(node)

    def categories(node, of_children):
        if category_ids is None:
            return None
        return Categories(tf.constant([category(node)]), tf.constant(of_children))

    def first_word(node):
        own = [positions[node]] if nodes[node].token else []
        return min(own + [first_word(child) for child in children[node]], default=float("inf"))

    def join(node, items):
        if len(items) == 1:
            return items[0]
        cut = 1
        while 2 * cut < len(items):
            cut *= 2
        states, kinds = zip(join(node, items[:cut]), join(node, items[cut:]), strict=True)
        return cell.compose(states, categories=categories(node, [kinds])), category(node)

    def visit(node):
        items = [visit(child) for child in children[node]]
        if not items:
            result = leaf(node)
        elif cell.arity is None:
            states, kinds = zip(*items, strict=True)
            flat = tuple(tf.concat(parts, 0) for parts in zip(*states, strict=True))
            state = cell.compose(
                Children(flat, tf.zeros(len(items), tf.int32)),
                inputs=word(node),
                categories=categories(node, kinds),
            )
            result = state, category(node)
        else:
            if nodes[node].token:
                places = [positions[c] if nodes[c].token else first_word(c) for c in children[node]]
                before = [index for index, place in enumerate(places) if place < positions[node]]
                items.insert(max(before, default=-1) + 1, leaf(node))
            result = join(node, items)
        outputs[node] = result[0][0]
        return result

    visit(0)
    return tf.concat([outputs[node] for node in range(len(nodes))], 0)
