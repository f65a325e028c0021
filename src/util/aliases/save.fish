# Prints a script that gives another fish the variables and functions of this one. An alias is a function.
# Abbreviations are not saved. The other fish reads no configuration, so `set -U` there lasts only until it exits.

# A variable that the other shell already has comes from the terminal, or from fish itself, and it keeps its value.
for __name in (set --names)
    set -l flags --global
    set --query --export $__name; and set --append flags --export
    echo "set --query $__name; or set $flags $__name" (string escape -- $$__name)
end
for folder in (string escape -- $PATH)
    echo "contains -- $folder \$PATH; or set --append PATH $folder"
end
echo set --global fish_function_path (string escape -- $fish_function_path)

# A command gets no input, so `rm -i` would remove nothing.
# A definition that runs another program, such as `trash -i`, stays.
for name in rm cp mv ln
    set --local body (functions $name | string match --invert --regex '^(#|function )')
    if string match --quiet --regex -- '[\s/]'$name'\s(.*\s)?(-[[:alpha:]]*[iI]|--interactive)' $body
        functions --erase $name
        echo "function $name; command $name \$argv; end"
    end
end

# The other shell finds the functions in these folders by itself. Event handlers are left out, because one could let
# the command go on after it was stopped.
set --global fish_function_path
for name in (functions --all --names)
    functions -- $name | string match --quiet --regex '^function .* --on-'; or functions -- $name
end
