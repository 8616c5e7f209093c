# llama.cpp, whose "cpu" build has the Vulkan backend too, and lavapipe for that to run on.
conda_env llama 'llama.cpp=9222=cpu*'
packages mesa-vulkan-drivers
