pcclab_folder(OPTIMIZE -Og USES backend/testbed/common)
