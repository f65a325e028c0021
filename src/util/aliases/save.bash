# Prints a script that gives another bash the variables, functions, aliases and options of this one.

# A variable that the other shell already has comes from the terminal, or from bash itself, and it keeps its value.
while IFS= builtin read -r __name; do
    case $__name in
        BASH_* | FUNCNAME | OLDPWD | PIPESTATUS | __name) continue ;;
    esac
    builtin printf 'declare -p %s || ' "$__name"
    builtin declare -p "$__name" || builtin echo :
done < <(builtin compgen -v)
while IFS= builtin read -r -d : __folder; do
    # shellcheck disable=SC2016 # The shell that reads the definitions expands $PATH.
    builtin printf '[[ :$PATH: == *:%q:* ]] || PATH+=:%q\n' "$__folder" "$__folder"
done < <(builtin printf %s: "$PATH")

# A command gets no input, so `rm -i` would remove nothing.
# A definition that runs another program, such as `trash -i`, stays.
for __name in rm cp mv ln; do
    __asks="[[:space:]'/\\]${__name}[[:space:]](.*[[:space:]])?(-[[:alpha:]]*[iI]|--interactive)"
    [[ $(builtin alias "$__name") =~ $__asks ]] && builtin unalias "$__name"
    [[ $(builtin declare -f "$__name") =~ $__asks ]] && builtin unset -f "$__name"
done

# Some functions can only be parsed with extglob. The options below set it back.
builtin echo 'shopt -s extglob'
builtin declare -f
builtin alias -p
builtin set +o monitor +o history +o histexpand
builtin shopt -p
builtin set +o
