pcclab_folder(OPTIMIZE -Og USES backend observe)
