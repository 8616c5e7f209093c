# A recent Mesa, loader and validation layer, beside the system's old ones.
conda_env vulkan 'mesa-lavapipe=26.2.*' 'vulkan-validation-layers=1.4.*' 'libvulkan-loader=1.4.*' vulkan-tools
# Slang's compiler, for the manual's sample.
python_env slang 'slangpy==0.43.*'
