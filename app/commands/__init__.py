"""One module for each command.

The help and the check of the options need every module here, and should not wait for numba or torch. So the rest of
the package is imported inside the functions that use it.
"""
