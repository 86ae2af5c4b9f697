add_subdirectory(common)
add_subdirectory(card)
add_subdirectory(launch)
add_subdirectory(verbs)
add_subdirectory(control)

pcclab_folder(OPTIMIZE -O1 USES backend/testbed/control)
