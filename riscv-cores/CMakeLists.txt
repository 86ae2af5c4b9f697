add_subdirectory(rtl)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
pcclab_library(cores)
pcclab_sources(pcclab_cores ${sources})
target_link_libraries(pcclab_cores PUBLIC pcclab_base pcclab_abi PRIVATE asmjit::asmjit PkgConfig::ELFUTILS pcclab_verilated)
if(PCCLAB_UNITY)
  # So that clang-tidy knows Verilator's headers for system headers.
  target_link_libraries(pcclab_cores_apart PRIVATE pcclab_verilated)
endif()
