"""One module per command. Each parses, calls the library and prints."""
