# Two real mpiruns, and the parsers of what accel-ls --format writes and of our tmpfiles.d entry.
# Those come in packages that would start services or bring a Go toolchain.
packages openmpi-bin mpich libhwloc15 liblz4-1 libnuma1 libpam0g libmunge2
unpacked cluster-tools prometheus slurmd slurm-wlm-basic-plugins systemd-standalone-tmpfiles \
    golang-github-container-orchestrated-devices-container-device-interface-dev
