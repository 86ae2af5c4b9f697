pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libelf libdw)

add_library(pcclab_cores
  cluster/cluster.cpp
  cluster/dispatcher.cpp
  elf/image.cpp
  elf/source_map.cpp
  engine/fast_engine.cpp
  engine/program.cpp
  isa/decode.cpp
  isa/decode_compressed.cpp
  isa/fixed_point.cpp
  loader/catalog.cpp
  loader/fault.cpp
  loader/firmware.cpp
  loader/guest_text.cpp
  loader/instance.cpp
  loader/services.cpp)
target_include_directories(pcclab_cores PUBLIC .)
target_link_libraries(pcclab_cores PUBLIC pcclab_base pcclab_abi PRIVATE PkgConfig::ELFUTILS)
