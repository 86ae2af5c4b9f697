pcclab_folder(OPTIMIZE -Og USES results)
