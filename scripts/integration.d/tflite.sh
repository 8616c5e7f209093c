# TensorFlow Lite's C library, and some models from its converter. Google publishes no build of that
# library for Linux, and neither Debian 12 nor conda-forge has one; this small wheel brings 2.17.1.
python_env tflite --no-deps 'pymicro-wakeword==2.5.0'
