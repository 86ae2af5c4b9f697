# Debian's SystemC was built as C++17, and checks at link time that its users agree.
add_library(pcclab_systemc INTERFACE)
target_link_libraries(pcclab_systemc INTERFACE PkgConfig::SYSTEMC)
target_compile_definitions(pcclab_systemc INTERFACE SC_CPLUSPLUS=201703L)
pcclab_export(systemc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
pcclab_library(fabric)
pcclab_sources(pcclab_fabric ${sources})
target_link_libraries(pcclab_fabric PUBLIC pcclab_cores tsl::robin_map PRIVATE pcclab_systemc PkgConfig::CLP)
