# The emulator sees only the layouts that it shares with the runtime.
add_library(pcclab_abi INTERFACE)
target_include_directories(pcclab_abi INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/abi> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/pcclab/abi>)
install(DIRECTORY abi DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/pcclab)
pcclab_export(abi)
