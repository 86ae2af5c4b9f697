# Under any prefix but /usr, a Python looks only in a folder of its own version. A .pth file there leads it to
# the package, by a relative path so that the prefix can be moved.
if(CMAKE_INSTALL_PREFIX MATCHES "/usr$")
  return()
endif()
set(site site-packages)
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr/local")
  set(site dist-packages)
endif()
foreach(python /usr/bin/python3 python3)
  execute_process(COMMAND ${python} -c "import sys; print('%d.%d' % sys.version_info[:2], end='')"
    OUTPUT_VARIABLE version RESULT_VARIABLE status ERROR_QUIET)
  if(status EQUAL 0 AND version VERSION_GREATER_EQUAL 3.11)
    file(INSTALL ${CMAKE_CURRENT_LIST_DIR}/pcclab.pth DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/python${version}/${site})
  endif()
endforeach()
list(REMOVE_DUPLICATES CMAKE_INSTALL_MANIFEST_FILES)
