# shellcheck shell=bash
# The part of the boot ISO that does not depend on the agent: boot loaders, kernel, drivers and programs.
# The functions work in the current folder, on unpacked/ (Debian's packages) and initramfs/.

recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

programs=(
  bin/busybox bin/kmod bin/udevadm lib/systemd/systemd-udevd lib/udev/ata_id lib/udev/scsi_id
  bin/ip bin/efibootmgr sbin/nvme sbin/blkdiscard sbin/blockdev sbin/debugfs sbin/dhclient sbin/mdadm
)
# No rule here assembles RAID or LVM, or rereads a partition table behind the agent's back.
udev_rules=(50-udev-default 60-persistent-storage 75-net-description 80-drivers 80-net-setup-link)

fetch_packages() {
  local kernel userland package firmware=()
  debian_sources main non-free-firmware >sources.list
  use_sources "$PWD/sources.list" || echo "ramdisk: warning: part of the mirror could not be read" >&2
  for package in firmware-{bnx2,bnx2x,qlogic,realtek,misc-nonfree}; do
    if has_package "$package"; then firmware+=("$package"); fi
  done
  # Debian 13 moved the firmware of ice here.
  if has_package firmware-intel-misc; then firmware+=(firmware-intel-misc); fi

  kernel=$(kernel_package linux-image-amd64)
  userland=$(with_dependencies busybox kmod udev iproute2 efibootmgr nvme-cli util-linux e2fsprogs mdadm)
  # shellcheck disable=SC2086 # a list
  unpack_packages unpacked "$kernel" $userland isc-dhcp-client "${firmware[@]}" shim-signed grub-efi-amd64-signed
}

# add_file PATH: from under unpacked/usr to the same place in the initramfs, through any link.
add_file() {
  local source=unpacked/usr/$1 target
  while target=$(readlink "$source"); do
    if [[ $target == /* ]]; then source=unpacked$target; else source=${source%/*}/$target; fi
  done
  install -D --mode="$(stat --format=%a "$source")" "$source" "initramfs/usr/$1"
}

# add_program PATH: with the libraries that it needs.
add_program() {
  local library found
  [[ ! -e initramfs/usr/$1 ]] || return 0
  add_file "$1"
  for library in $(LC_ALL=C readelf --dynamic "initramfs/usr/$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
    found=$(cd unpacked/usr && find lib/x86_64-linux-gnu -name "$library" -print -quit)
    add_program "${found:?no package has $library, which $1 needs}"
  done
}

add_programs() {
  local program library applet
  for program in "${programs[@]}"; do add_program "$program"; done
  # Newer versions of udev load these only when they need them.
  for library in libkmod.so.2 libblkid.so.1 libzstd.so.1; do add_program "lib/x86_64-linux-gnu/$library"; done
  ln -s ../lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 initramfs/usr/lib64/
  ln -s ../bin/kmod initramfs/usr/sbin/modprobe
  ln -s ../bin/ip initramfs/usr/sbin/ip
  if cmp --silent initramfs/usr/{bin/udevadm,lib/systemd/systemd-udevd}; then
    ln -sf ../../bin/udevadm initramfs/usr/lib/systemd/systemd-udevd
  fi

  # busybox fills in only the names that no real program has.
  for applet in $(in_initramfs bin/busybox --list); do
    [[ -e initramfs/usr/bin/$applet || -e initramfs/usr/sbin/$applet ]] || ln -s busybox "initramfs/usr/bin/$applet"
  done
}

# in_initramfs PROGRAM ARGUMENT...: runs it with its own libraries, which may be newer than this machine's.
in_initramfs() {
  local libraries=initramfs/usr/lib/x86_64-linux-gnu
  "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "initramfs/usr/$1" "${@:2}"
}

add_settings() {
  local rule
  for rule in "${udev_rules[@]}"; do add_file "lib/udev/rules.d/$rule.rules"; done
  install "$recipe/init" initramfs/init
  mkdir -p initramfs/{dev,mnt,proc,run,sys,tmp,var,etc/{acpi/PWRF,modprobe.d,systemd/network}}
  ln -s ../run initramfs/var/run
  ln -s ../proc/self/mounts initramfs/etc/mtab
  printf '%s\n' '[Match]' 'OriginalName=*' '[Link]' 'NamePolicy=keep kernel onboard slot path' \
    >initramfs/etc/systemd/network/99-default.link
  echo 'options bonding max_bonds=0' >initramfs/etc/modprobe.d/bonding.conf
  echo 'hosts: files dns' >initramfs/etc/nsswitch.conf
  printf '%s localhost\n' 127.0.0.1 ::1 >initramfs/etc/hosts
  # Where busybox's acpid looks when the power button is pressed.
  printf '%s\n' '#!/bin/sh' 'poweroff -f' | install /dev/stdin initramfs/etc/acpi/PWRF/00000080
}

# Prints the names in the `modules` file, with each folder spelled out.
wanted_modules() {
  local entry
  sed 's/#.*//' "$recipe/modules" | xargs -n 1 | while read -r entry; do
    if [[ $entry == */* ]]; then
      find "unpacked/lib/modules/$1/kernel/$entry" -name '*.ko*' -printf '%f\n' | sed 's/\.ko.*//'
    else
      echo "$entry"
    fi
  done
}

# add_modules VERSION
add_modules() {
  local modules=lib/modules/$1 wanted
  depmod --basedir unpacked "$1"
  wanted=$(wanted_modules "$1")
  # shellcheck disable=SC2086 # a list
  modprobe --dirname "$PWD/unpacked" --set-version "$1" --config /dev/null --show-depends --all $wanted |
    sed -n "s|^insmod .*/$modules/\([^ ]*\).*|\1|p" | sort -u >module-files
  mkdir -p "initramfs/$modules"
  (cd "unpacked/$modules" && xargs cp --parents --target-directory "$OLDPWD/initramfs/$modules" modules.{builtin*,order}) \
    <module-files
  depmod --basedir initramfs "$1"
}

# Adds what the drivers ask for, as far as Debian has it. The kernel reads firmware compressed by xz.
add_firmware() {
  local file driver
  find initramfs/usr/lib/modules -name '*.ko*' -exec modinfo --field firmware {} + | sort -u >firmware-files
  while read -r file; do
    if [[ -e unpacked/usr/lib/firmware/$file ]]; then add_file "lib/firmware/$file"; fi
  done <firmware-files
  for driver in bnx2:bnx2 bnx2x:bnx2x qed:qed ice:intel/ice tg3:tigon; do
    [[ -d initramfs/usr/lib/firmware/${driver#*:} ]] ||
      echo "ramdisk: warning: the mirror has no firmware for ${driver%:*}: NICs of that driver may not work" >&2
  done
  find initramfs/usr/lib -path '*/firmware/*' -type f ! -path '*/modules/*' -exec xz -1 --check=crc32 {} +
}

# A server loads a dozen of the modules. The rest then cost neither memory nor time to unpack.
compress_modules() {
  find initramfs/usr/lib/modules -name '*.ko' -print0 | xargs -0 -r -n 16 -P "$(nproc)" zstd -q -12 --rm
  depmod --basedir initramfs "$1"
}

# add_boot_loaders CD
add_boot_loaders() {
  mkdir -p "$1"/{.disk,boot/grub,EFI/BOOT}
  cp "$recipe/grub.cfg" "$1/boot/grub/"
  grub-mkimage --format=i386-pc-eltorito --prefix=/boot/grub --output="$1/boot/grub/bios.img" \
    biosdisk iso9660 normal linux boot

  # Debian's signed GRUB for CDs knows its medium by this file.
  echo "Rackwright agent" >"$1/.disk/info"
  cp unpacked/usr/lib/shim/shimx64.efi.signed "$1/EFI/BOOT/BOOTX64.EFI"
  cp unpacked/usr/lib/grub/x86_64-efi-signed/gcdx64.efi.signed "$1/EFI/BOOT/grubx64.efi"
  mkfs.vfat -C "$1/boot/grub/efi.img" $(($(du -sk --apparent-size "$1/EFI" | cut -f1) + 256)) >/dev/null
  mcopy -s -i "$1/boot/grub/efi.img" "$1/EFI" ::
  rm -r "$1/EFI"
}

# build_base DIR: the ISO's files, whose boot/initramfs lacks only the agent.
build_base() {
  local version
  fetch_packages
  version=$(ls unpacked/lib/modules)
  merged_usr initramfs
  add_programs
  add_settings
  add_modules "$version"
  add_firmware
  compress_modules "$version"
  add_boot_loaders "$1"
  cp "unpacked/boot/vmlinuz-$version" "$1/boot/vmlinuz"
  initramfs_of initramfs | zstd -q -12 -T0 >"$1/boot/initramfs"
}
