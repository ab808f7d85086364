"""Processes that run users' code and can be killed, on this machine or on a cluster."""
