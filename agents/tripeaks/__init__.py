"""Players of TriPeaks."""
