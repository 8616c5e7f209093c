# A current PoCL, beside Debian's older one.
conda_env pocl 'pocl-cpu=7.*'
