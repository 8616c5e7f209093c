# A current Level Zero loader, and Intel's own GPU driver and compiler.
conda_env level-zero 'level-zero=1.33'

# Debian 12 ships the driver with an OpenCL ICD, which every OpenCL program would then load, and
# which cannot run under a sanitizer. So it is unpacked and not installed.
unpacked intel-gpu-driver intel-opencl-icd libigdgmm12 libigc1
packages libllvm14 libllvmspirvlib14 # for its compiler
