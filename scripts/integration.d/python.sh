# PyTorch for the CPU, with a later Python and NumPy (PyPI's build brings all of CUDA); and Ray.
packages git python3-pip python3-venv
conda_env torch 'pytorch=2.10=cpu_generic*' nomkl 'numpy=2.*'
python_env ray 'ray==2.60.*' 'numpy==2.*'
