pcclab_folder(OPTIMIZE -Og USES experiment/compare experiment/optimizer experiment/sweep)
