# Installs the manual page that `program` prints into `folder`, under the prefix.
cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
set(page "$ENV{DESTDIR}${folder}/pcclab.1.gz")
file(INSTALL DESTINATION ${folder} TYPE DIRECTORY FILES "")
message(STATUS "Installing: ${page}")
execute_process(COMMAND ${program} manual COMMAND gzip -9n OUTPUT_FILE ${page} COMMAND_ERROR_IS_FATAL ANY)
file(CHMOD ${page} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${folder}/pcclab.1.gz)
