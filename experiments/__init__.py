"""One script for each training method or benchmark."""
