# Debian's SystemC was built as C++17, and checks at link time that its users agree.
add_library(pcclab_systemc INTERFACE)
target_link_libraries(pcclab_systemc INTERFACE PkgConfig::SYSTEMC)
target_compile_definitions(pcclab_systemc INTERFACE SC_CPLUSPLUS=201703L)
pcclab_export(systemc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
pcclab_library(fabric)
if(PCCLAB_UNITY)
  # The NIC and its transports are one unit, so that a packet's whole path is inlined. That saves 3% of a run's instructions.
  set(nic_sources ${sources})
  list(FILTER nic_sources INCLUDE REGEX "^nic/")
  list(REMOVE_ITEM sources ${nic_sources})
  pcclab_list_apart(pcclab_fabric ${nic_sources})
  pcclab_add_unit(pcclab_fabric "${nic_sources}")
endif()
pcclab_sources(pcclab_fabric ${sources})
target_link_libraries(pcclab_fabric PUBLIC pcclab_cores tsl::robin_map PRIVATE pcclab_systemc PkgConfig::CLP)
