from keras_treenlp.data.synthetic import toy_treebank

TREES = toy_treebank(500, seed=0)
PHRASES = [node for tree in TREES for node in tree.nodes()]


def test_a_seed_fixes_the_trees_and_another_gives_mostly_new_ones():
    assert toy_treebank(50, seed=0) == TREES[:50]
    assert len(set(toy_treebank(100, seed=1)) - set(TREES)) > 90


def test_trees_are_binary_and_fully_labelled():
    assert {(len(node.children), bool(node.token)) for node in PHRASES} == {(0, True), (2, False)}
    assert {node.label for node in PHRASES} == {tree.label for tree in TREES} == set("01234")


def test_labels_follow_the_rules():
    def changes(word):
        pairs = (node for node in PHRASES if node.children and node.children[0].token == word)
        return {node.children[1].label + node.label for node in pairs}

    assert changes("not") == {"03", "13", "22", "31", "41"}
    assert changes("very") == {"00", "10", "22", "34", "44"}
    contrasts = [
        node for node in PHRASES if node.children and node.children[1].tokens()[0] == "but"
    ]
    assert len(contrasts) > 100
    for node in contrasts:
        assert node.children[0].label != node.label == node.children[1].label
