"""What every training method shares: settings, run folders, seeds and learning curves."""
