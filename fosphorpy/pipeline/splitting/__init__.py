"""One recording over the workers of an executor, with the result that one engine would give."""
