"""File formats that describe their samples."""
