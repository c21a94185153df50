#!/bin/sh
# Usage: unshare -Urnum two_hosts.sh COMMAND...
# Runs the command on the host alpha, from which ./remote HOST COMMAND reaches the host beta.
set -eu
hostname alpha
printf '127.0.0.1 localhost\n10.9.0.1 alpha\n10.9.0.2 beta\n' >hosts
mount --bind hosts /etc/hosts
mount -t sysfs none /sys

rm -f ready
mkfifo ready
unshare -num sh -c 'hostname beta; mount -t sysfs none /sys; echo >ready; exec sleep 600' &
beta=$!
trap 'kill $beta' EXIT
read -r _ <ready
ip link add cable type veth peer name cable netns $beta
# shellcheck disable=SC2016
plug='ip link set lo up; ip address add 10.9.0.$0/24 dev cable; ip link set cable up'
sh -c "$plug" 1
nsenter -t $beta -n sh -c "$plug" 2

await='until ip link show cable | grep -q "state UP"; do sleep 0.1; done'
sh -c "$await"
nsenter -t $beta -n sh -c "$await"

cat >remote <<END
#!/bin/sh
shift
exec nsenter -t $beta -n -u -m --wd="$PWD" sh -c "\$*"
END
chmod +x remote
"$@"
