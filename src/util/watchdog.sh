trap '' TERM
PATH=$PATH:/bin:/usr/bin
read -r child
others=
while read -r line; do
  others=$line
done

# linger TENTHS: waits that long at most for the child to end.
linger() {
  left=$1
  while [ "$left" -gt 0 ] && kill -0 "$child"; do
    sleep 0.1
    left=$((left - 1))
  done
}

# signal NAME: sends that signal to the other groups, and then to this group.
signal() {
  for group in $others; do
    kill -s "$1" -- "-$group"
  done
  kill -s "$1" 0
}

linger 20
signal TERM
if [ -n "$others" ]; then sleep 1; else linger 10; fi
signal KILL
