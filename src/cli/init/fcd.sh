# fcd [QUERY]: change to a project. Without a query, or with several candidates, the picker opens.
fcd() {
  local dir='' code=3
  # The x keeps the shell from trimming a name that ends in a newline.
  if [ $# -gt 0 ]; then
    dir=$(command friday find -- "$*" && echo x) && code=0 || code=$?
  fi
  if [ "$code" -eq 3 ]; then
    dir=$(command friday pick -- "$*" && echo x) && code=0 || code=$?
  fi
  [ "$code" -eq 0 ] || return "$code"
  builtin cd -- "${dir%?x}" || return
}
