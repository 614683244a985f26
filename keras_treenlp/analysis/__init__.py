"""Questions about a whole corpus: what drives its opinions, and which labels look wrong."""
