function fcd --description 'Change to a project; without a query, or with several candidates, the picker opens'
    set -l dir
    set -l code 3
    if set -q argv[1]
        command friday find -- "$argv" | read -z dir
        set code $pipestatus[1]
    end
    if test $code -eq 3
        command friday pick -- "$argv" </dev/tty | read -z dir
        set code $pipestatus[1]
    end
    test $code -eq 0; or return $code
    # The /. keeps the shell from trimming a name that ends in a newline.
    cd (string replace -r '\n\z' /. -- $dir | string collect)
end

# Alt+J opens the picker.
if status is-interactive
    bind \ej 'fcd; commandline -f repaint'
    bind -M insert \ej 'fcd; commandline -f repaint'
end
