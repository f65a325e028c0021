# Prints a script that gives another zsh the variables, functions, aliases and options of this one.

builtin zmodload zsh/parameter
__options=("${(@kv)options}")
builtin emulate -R zsh
builtin setopt no_aliases extended_glob
builtin zmodload -L

# A variable that the other shell already exports comes from the terminal, and it keeps its value. Hooks that run when
# the shell exits are left out, and so are the variables that describe the shell itself.
for __name in ${(k)parameters}; do
    case $__name:$parameters[$__name] in
        (__options|__name|_|PATH|OLDPWD|ZSH_EXECUTION_STRING|zshexit_functions):*) continue ;;
        (cdpath|fpath):* | *-export*) ;;
        *:undefined | *-special*) continue ;;
    esac
    # typeset would not print a value that is marked as hidden.
    [[ $parameters[$__name] == *-hideval* ]] && builtin typeset -g +H -- $__name
    builtin print -r -- "if [[ \${(t)$__name} != *-export* ]]; then"
    builtin typeset -p -- $__name
    builtin print fi
done
builtin print -r -- "() { path+=(\${argv:|path}) } ${(j: :)${(@q)path}}"
builtin hash -dL
builtin zstyle -L

# A command gets no input, so `rm -i` would remove nothing.
# A definition that runs another program, such as `trash -i`, stays.
for __name in rm cp mv ln; do
    __asks="(|*[^[:alnum:]_-])${__name}[[:space:]](|*[[:space:]])(-[[:alpha:]]#[iI]|--interactive)*"
    [[ $aliases[$__name] == $~__asks ]] && builtin unalias $__name
    [[ $functions[$__name] == $~__asks ]] && builtin unfunction $__name
done

# A trap would let the command go on after it was stopped.
builtin print 'setopt no_aliases'
builtin typeset -f -- ${(k)functions:#(TRAP*|zshexit)}
builtin alias -L
builtin alias -sL
for __name __value in $__options; do
    case $__name in
        interactive | monitor | zle | shinstdin | stdin | login | aliases) ;;
        *) builtin print "builtin ${${__value/on/setopt}/off/unsetopt} $__name" ;;
    esac
done
