# NVIDIA's own clients and gpustat, which check the simulators, and a real libcuda.
python_env nvidia-clients 'nvidia-ml-py==13.*' 'cuda-bindings==13.*' 'gpustat==1.*'
conda_env cuda-compat 'cuda-compat=13.*'
