"""A user's program, which fails unless it was given GPUs."""

import os

assert os.environ["CUDA_VISIBLE_DEVICES"].startswith("GPU-")
print(os.environ["CUDA_VISIBLE_DEVICES"])
