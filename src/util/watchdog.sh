trap '' TERM
PATH=$PATH:/bin:/usr/bin
read -r child
read -r _

# linger TENTHS: waits that long at most for the child to end.
linger() {
  left=$1
  while [ "$left" -gt 0 ] && kill -0 "$child"; do
    sleep 0.1
    left=$((left - 1))
  done
}

linger 20
kill -TERM 0
linger 10
kill -KILL 0
