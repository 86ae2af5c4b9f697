add_subdirectory(common)
add_subdirectory(card)
add_subdirectory(launch)
add_subdirectory(verbs)
add_subdirectory(control)

pcclab_folder(OPTIMIZE -Og USES backend/testbed/control)
