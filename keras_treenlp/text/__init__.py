"""From plain text to trees: the tokenizer and the parsers."""
