find_package(tsl-robin-map REQUIRED)
pkg_check_modules(SYSTEMC REQUIRED IMPORTED_TARGET systemc)
pkg_check_modules(CLP REQUIRED IMPORTED_TARGET clp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pcclab_fabric ${sources})
target_include_directories(pcclab_fabric PUBLIC .)
target_link_libraries(pcclab_fabric PUBLIC pcclab_cores tsl::robin_map PRIVATE PkgConfig::SYSTEMC PkgConfig::CLP)
# Debian's SystemC was built as C++17, and checks at link time that its users agree.
target_compile_definitions(pcclab_fabric PRIVATE SC_CPLUSPLUS=201703L)
