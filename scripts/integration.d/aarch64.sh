# A cross compiler, an emulator, and CMocka for that processor.
packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
unpacked cmocka-arm64 libcmocka-dev:arm64 libcmocka0:arm64
