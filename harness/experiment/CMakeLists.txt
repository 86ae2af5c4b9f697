add_subdirectory(runner)
add_subdirectory(optimizer)
add_subdirectory(sweep)
add_subdirectory(compare)
add_subdirectory(tune)
add_subdirectory(topology-search)

pcclab_folder(OPTIMIZE -Og USES experiment/topology-search experiment/tune)
