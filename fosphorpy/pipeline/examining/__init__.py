"""Work on any stretch of a recording, beside the running analysis and without touching its totals."""
