# NVIDIA's own clients and gpustat, which check the simulators; a real libcuda; the real link stubs.
python_env nvidia-clients 'nvidia-ml-py==13.*' 'cuda-bindings==13.*' 'gpustat==1.*'
conda_env cuda-compat 'cuda-compat=13.*'
conda_env cuda-stubs 'cuda-driver-dev=13.*' 'cuda-nvml-dev=13.*'
# NVRTC and the headers that kernels include, as pip lays them out for each major release.
python_env nvrtc 'nvidia-cuda-nvrtc==13.*' 'nvidia-cuda-runtime==13.*' \
    'nvidia-cuda-nvrtc-cu12==12.*' 'nvidia-cuda-runtime-cu12==12.*'
