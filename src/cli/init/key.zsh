
# Alt+J opens the picker.
if [[ -o zle ]]; then
  __friday_jump() {
    fcd </dev/tty
    local hook
    for hook in $precmd_functions; do $hook; done
    zle reset-prompt
  }
  zle -N __friday_jump
  bindkey -M emacs '\ej' __friday_jump
  bindkey -M viins '\ej' __friday_jump
fi
