
# Alt+J opens the picker. The line is put aside while an empty one is entered, which draws the new prompt.
if [[ $- == *i* ]] && ((BASH_VERSINFO[0] >= 4)); then
  __friday_jump() {
    __friday_line=$READLINE_LINE __friday_point=$READLINE_POINT READLINE_LINE=''
    fcd
  }
  __friday_restore() {
    READLINE_LINE=$__friday_line READLINE_POINT=$__friday_point
  }
  for __friday_keymap in emacs vi-insert; do
    bind -m "$__friday_keymap" -x '"\e[901~": __friday_jump'
    bind -m "$__friday_keymap" -x '"\e[902~": __friday_restore'
    bind -m "$__friday_keymap" '"\ej": "\e[901~\C-m\e[902~"'
  done
  unset __friday_keymap
fi
