"""A tree model learns from a teacher that scores each phrase alone."""
