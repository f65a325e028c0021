# Finds `friday` on a host, and runs it with this script's arguments.
#
# The script is sent as one line, without its comments. So each command needs its semicolon.

# Decode the arguments. See `encode` in ssh.rs. The x protects a newline at the end of an argument.
for word in "$@"; do
  shift;
  word=$(printf %bx "$word");
  set -- "$@" "${word%x}";
done;

usual=$HOME/.cargo/bin:$HOME/.local/bin:$HOME/bin:$HOME/.nix-profile/bin:$HOME/.local/share/mise/shims;
usual=$usual:/opt/homebrew/bin:/usr/local/bin:/home/linuxbrew/.linuxbrew/bin;
friday=$(PATH=$PATH:$usual; command -v friday);

# Ask the login shell for its PATH. Its start-up files may print, read their input or hang.
if [ -z "$friday" ] && [ -n "$SHELL" ] && saved=$(mktemp); then
  {
    case $SHELL in
      *csh) echo "env >> $saved" | "$SHELL" -l & ;;
      *) "$SHELL" -l -i -c "env >> $saved" & ;;
    esac;
    shell=$!;
    (sleep 5; kill -s KILL "$shell") &
    wait "$shell";
    kill "$!";
  } </dev/null >/dev/null 2>&1;
  friday=$(PATH=$(sed -n "s/^PATH=//p" "$saved"); command -v friday);
  rm -f "$saved";
fi;

exec "${friday:-friday}" "$@"
