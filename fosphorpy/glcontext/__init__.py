"""Getting a GL context, and telling which one is current."""
