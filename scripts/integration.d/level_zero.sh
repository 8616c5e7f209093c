# A current Level Zero loader, and Intel's own GPU driver, which Debian 12 ships in this package.
conda_env level-zero 'level-zero=1.33'
packages intel-opencl-icd
