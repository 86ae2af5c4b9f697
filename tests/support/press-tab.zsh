# press-tab.zsh SHELL SCRIPTS TEXT types "pcclab TEXT" and a Tab into SHELL, which has the completion in the folder
# SCRIPTS. The words after pcclab are then written to the file `line`, with bars between them.
zmodload zsh/zpty
case $1 in
bash) zpty shell bash --norc -i; setup="source ${(q)2}/pcclab.bash" ;;
zsh) zpty shell zsh -f -i; setup="bindkey -e; fpath+=(${(q)2}); autoload compinit; compinit -u" ;;
fish) zpty shell fish --no-config -i; setup="source ${(q)2}/pcclab.fish" ;;
esac
print -r '#!/bin/sh
shift; IFS="|"; echo "$*" >line; echo written' >show
chmod +x show
rm -f line

zpty -w shell "$setup; echo 'pre'pared"
zpty -r shell seen '*prepared*' || exit 1
# After the Tab, Ctrl-A goes to the start of the line.
zpty -w shell "pcclab $3"$'\t\C-a'"./show "
zpty -r shell seen '*written*' || exit 1
zpty -d shell
