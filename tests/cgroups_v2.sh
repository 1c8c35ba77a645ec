#!/bin/bash
# Runs the exec driver's tests under cgroups v2, in an emulated machine with Debian's kernel.
# Usage: tests/cgroups_v2.sh BUILD_FOLDER KERNEL_DEB
# Needs qemu-system-x86, cpio and busybox-static. `apt-get download linux-image-VERSION-cloud-amd64`
# gives the kernel, which is unpacked and not installed.
set -euo pipefail
[ $# = 2 ] || { sed -n '2,5s/^# //p' "$0"; exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
dpkg-deb --fsys-tarfile "$2" | tar -x -C "$work" --wildcards '*/vmlinuz-*' '*/overlay.ko*'

root=$work/image/root
mkdir -p "$root"/{usr/bin,usr/share,etc,dev,proc,sys,tmp} "$work/image/new"
ln -s usr/bin "$root/bin"
cp /bin/busybox "$root/usr/bin"
for applet in $(/bin/busybox --list); do
  [ "$applet" = busybox ] || ln -s busybox "$root/usr/bin/$applet"
done
for program in test_drivers troupe-shim; do strip -o "$root/$program" "$1/bin/$program"; done
ldd "$1/bin/test_drivers" | grep -o '/[^ ]*' | xargs cp --parents -L -t "$root"
find "$work" -name 'overlay.ko*' -exec mv {} "$root" \; -quit
grep -E '^(root|nobody):' /etc/passwd > "$root/etc/passwd"

# A task's root cannot be made from the kernel's first file system, so the tests run in a copy.
cat > "$work/image/init" <<'END'
#!/root/usr/bin/busybox sh
PATH=/root/usr/bin
mount -t tmpfs -o mode=755 tmpfs /new && cp -a /root/. /new && exec switch_root /new /run-tests
END
cat > "$root/run-tests" <<'END'
#!/bin/sh
export PATH=/bin
mount -t devtmpfs dev /dev; mount -t proc proc /proc; mount -t sysfs sys /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup; mount --make-rshared /; insmod /overlay.ko*
echo -1000 > /proc/self/oom_score_adj # As under Nomad's systemd unit.
/test_drivers --run_test=exec_driver --report_level=short --color_output=no && echo "v2 passed"
poweroff -f
END
chmod -R a+rX "$work/image"
chmod +x "$work/image/init" "$root/run-tests"
(cd "$work/image" && find . | cpio --quiet -o -H newc -R 0:0) > "$work/initrd"

timeout 300 qemu-system-x86_64 -accel tcg -smp 2 -m 768 -nographic -no-reboot -nic none \
  -kernel "$work"/boot/vmlinuz-* -initrd "$work/initrd" \
  -append 'console=ttyS0 loglevel=1 panic=-1' < /dev/null | tee "$work/log"
grep -q 'v2 passed' "$work/log"
