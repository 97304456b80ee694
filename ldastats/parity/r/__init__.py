"""R in a child process, and the R code that runs there. Only `worker.py` imports rpy2."""
