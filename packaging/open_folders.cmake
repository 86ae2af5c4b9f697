# CPack makes some folders under its user's umask, and a package must be readable by all.
execute_process(COMMAND chmod -R go+rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
