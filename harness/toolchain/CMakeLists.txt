pcclab_folder(OPTIMIZE -Og USES document)
