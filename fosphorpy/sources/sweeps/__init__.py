"""What sweeping tools write: bytes to rows, rows to sweeps, and sweeps to blocks."""
