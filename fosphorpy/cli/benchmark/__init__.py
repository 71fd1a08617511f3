"""What --benchmark measures."""
