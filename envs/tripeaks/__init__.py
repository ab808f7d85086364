"""TriPeaks solitaire."""
