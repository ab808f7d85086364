"""The command line, the browser table and the notebook widget."""
