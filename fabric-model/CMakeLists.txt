find_package(tsl-robin-map REQUIRED)
pkg_check_modules(SYSTEMC REQUIRED IMPORTED_TARGET systemc)

add_library(pcclab_fabric
  device/device.cpp
  device/inbox.cpp
  fabric/diagnosis.cpp
  fabric/fabric.cpp
  fabric/faults.cpp
  fabric/run.cpp
  kernel/systemc_kernel.cpp
  link/mailbox.cpp
  link/port.cpp
  nic/nic.cpp
  nic/requester.cpp
  nic/responder.cpp
  routing/path.cpp
  routing/routes.cpp
  routing/static_routes.cpp
  server/server.cpp
  switch/queue_meter.cpp
  switch/switch.cpp
  switch/switch_plan.cpp
  topology/generators.cpp
  topology/wiring.cpp)
target_include_directories(pcclab_fabric PUBLIC .)
target_link_libraries(pcclab_fabric PUBLIC pcclab_cores tsl::robin_map PRIVATE PkgConfig::SYSTEMC)
# Debian's SystemC was built as C++17, and checks at link time that its users agree.
target_compile_definitions(pcclab_fabric PRIVATE SC_CPLUSPLUS=201703L)
