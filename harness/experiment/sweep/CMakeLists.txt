pcclab_folder(OPTIMIZE -Og USES experiment/runner)
