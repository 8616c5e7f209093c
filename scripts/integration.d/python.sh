# PyTorch for the CPU with a current Python and NumPy, which is a tenth of the size of PyPI's; and Ray.
packages git python3-venv
conda_env torch 'pytorch=2.10=cpu_generic*' nomkl 'numpy=2.*'
python_env ray 'ray==2.60.*' 'numpy==2.*'
