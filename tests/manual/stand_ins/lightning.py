"""Lightning needs real GPUs. This tells what it would be asked for, and shown."""

import os


def Trainer(accelerator, devices):
    print(devices, accelerator, "of", len(os.environ["CUDA_VISIBLE_DEVICES"].split(",")))
