"""The page's API.

A handler that changes anything is a coroutine that waits for nothing between its checks and its change. So it runs
alone, and needs no lock. One that only reads, and may be slow, is a plain function, which FastAPI runs on a thread.
"""
