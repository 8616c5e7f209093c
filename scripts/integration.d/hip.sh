# AMD's HIP 6 runtime, beside the HIP 5 that Debian has.
conda_env hip6 hip-runtime-amd=6.3.3
