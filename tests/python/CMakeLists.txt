# Debian's Python has Debian's pandas, which another Python on the PATH may lack.
add_test(NAME Python COMMAND /usr/bin/python3 -B -m pytest ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Python PROPERTIES LABELS slow TIMEOUT 600 ENVIRONMENT PCCLAB_PROGRAM=$<TARGET_FILE:pcclab>)
