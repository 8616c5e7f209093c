# To run the NEON conversions on another processor.
packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
