# Packs the tests into an initial file system, here, and boots it. Arguments: source tree, binary, kernel.
set -eu
root=$PWD/root
mkdir -p "$root/bin"
install "$1/cmd/allcores/testdata/vm/init" "$root/init"
cp "$2" "$root/bin/allcores"
export CGO_ENABLED=0
go test -C "$1" -c -o "$root/library.test" .
go test -C "$1" -c -o "$root/cpu.test" ./internal/cpu
go test -C "$1" -c -o "$root/command.test" ./cmd/allcores

cp "$(command -v busybox)" "$(command -v systemd-run)" "$(command -v systemctl)" /lib/systemd/systemd "$root/bin"
cp "$(command -v setpriv)" "$root/bin/become" # busybox has a lesser one of that name
ldd "$root/bin/become" "$root/bin/busybox" "$root"/bin/system* | grep -o '[[:space:]]/[^ ]*' | sort -u | xargs cp --parents -L -t "$root"
(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >initrd

exec timeout 600 qemu-system-x86_64 -nographic -no-reboot -nic none -cpu Nehalem -m 2G \
	-smp 16,sockets=2,cores=4,threads=2 \
	-object memory-backend-ram,id=m0,size=1G -numa node,memdev=m0,cpus=0-7 \
	-object memory-backend-ram,id=m1,size=1G -numa node,memdev=m1,cpus=8-15 \
	-kernel "$3" -initrd initrd -append 'console=ttyS0 quiet panic=-1'
