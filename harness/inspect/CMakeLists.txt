pcclab_folder(OPTIMIZE -Og USES devtools)
