"""PyTorch needs real GPUs for these samples. tests/python runs the real one on the CPU."""

import os


def ones(size, device):
    print(device, "of", len(os.environ["CUDA_VISIBLE_DEVICES"].split(",")))
