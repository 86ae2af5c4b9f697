pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libelf libdw)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/riscv-cores/rtl/")
add_library(pcclab_cores ${sources})
target_include_directories(pcclab_cores PUBLIC .)
target_link_libraries(pcclab_cores PUBLIC pcclab_base pcclab_abi PRIVATE PkgConfig::ELFUTILS)
