add_subdirectory(common)
add_subdirectory(packet)
add_subdirectory(hybrid)
add_subdirectory(flow)
add_subdirectory(testbed)

pcclab_folder(OPTIMIZE -O1 USES backend/flow backend/hybrid backend/testbed)
