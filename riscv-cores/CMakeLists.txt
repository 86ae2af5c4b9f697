add_subdirectory(rtl)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
pcclab_library(cores)
pcclab_sources(pcclab_cores ${sources})
target_link_libraries(pcclab_cores PUBLIC pcclab_base pcclab_abi PRIVATE asmjit::asmjit PkgConfig::ELFUTILS pcclab_verilated)
