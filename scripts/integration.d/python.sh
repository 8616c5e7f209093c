# PyTorch for the CPU, with a later Python and NumPy (PyPI's build brings all of CUDA); Lightning;
# and Ray, also in a release that blanks the masks of a task without num_gpus.
packages git python3-pip python3-venv
conda_env torch 'pytorch=2.10=cpu_generic*' nomkl 'numpy=2.*'
conda_env lightning 'pytorch=2.10=cpu_generic*' nomkl 'numpy=2.*' 'lightning=2.*'
python_env ray 'ray==2.60.*' 'numpy==2.*'
python_env ray-2.49 'ray==2.49.*' 'numpy==2.*'
