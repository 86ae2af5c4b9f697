pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libelf libdw)

add_subdirectory(rtl)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pcclab_cores ${sources})
target_include_directories(pcclab_cores PUBLIC .)
target_link_libraries(pcclab_cores PUBLIC pcclab_base pcclab_abi PRIVATE PkgConfig::ELFUTILS pcclab_verilated)
