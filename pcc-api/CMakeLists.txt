# The emulator sees only the layouts that it shares with the runtime.
add_library(pcclab_abi INTERFACE)
target_include_directories(pcclab_abi INTERFACE abi)
