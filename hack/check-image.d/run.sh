# shellcheck shell=bash disable=SC2154 # hack/check-image and build.sh set the variables
# Running programs in image/, as the pods of config/ would.

# contained ro|rw UID:GID [NAME=VALUE...] COMMAND...: with volume/ as /mnt, which is always writable. `time_limit` and
# `prepare`, a command for the new network that it then gets, may be set.
contained() {
  local network=()
  [[ -z ${prepare:-} ]] || network=(--net)
  mkdir -p volume
  chmod 777 volume
  # shellcheck disable=SC2016 # for the inner shell
  as_root timeout --foreground --signal KILL "${time_limit:-600}" unshare --mount --pid --fork --kill-child "${network[@]}" sh -ec '
    mount --bind image image
    mount -o "remount,bind,$2" image
    mount --rbind /dev image/dev
    mount -t proc proc image/proc
    mount --bind volume image/mnt
    eval "$1"
    user=$3
    shift 3
    exec chroot --userspec "$user" --groups "" image env -i -C /mnt ${http_proxy:+"http_proxy=$http_proxy"} \
      PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"' sh "${prepare:-}" "$@"
}

# rendered OVERLAY PATTERN: prints what matches in its manifests, which are taken as one line.
rendered() {
  "$client" kustomize "$root/config/overlays/$1" | tr -s ' \n' ' ' | grep -oP "$2" || die "config/overlays/$1 lacks $2"
}

check_programs() {
  local program named prepare=true
  # The agent's programs are in the ramdisk, and the lab is not in the image.
  named=$(grep -rhoP --exclude-dir agent --exclude-dir lab '(Command::new\(|qemu_img: )"\K[^"]+' "$root/src")
  named+=" $(rendered kubernetes 'command: - \K\S+')"
  for program in $(xargs -n 1 <<<"$named" | sort -u); do
    case $program in
      ipmitool) quietly contained ro "$user" ipmitool -V ;;
      sh) quietly contained ro "$user" sh -c true ;;
      *) quietly contained ro "$user" "$program" --version ;;
    esac
    echo "$program runs"
  done
  quietly contained ro "$user" sh -ec 'qemu-img create -f qcow2 a.qcow2 1M; qemu-img convert -f qcow2 -O raw a.qcow2 a.raw'
}

# With the overlay's capabilities and no others, in a network of its own.
check_dnsmasq() {
  local capabilities file fetch='' time_limit=60
  capabilities=$(rendered provisioning-network 'add:\K( - [A-Z_]+)+' | sed 's/ - /,+/g')
  mkdir volume/netboot
  cp "$root"/config/netboot/* "$root/config/overlays/provisioning-network/dnsmasq.sh" volume/netboot/
  for file in boot.ipxe snponly.efi undionly.kpxe; do fetch+=" -O tftp://127.0.0.1/$file"; done
  # The client stays outside the image, and ends dnsmasq when it is done.
  local prepare="ip link set lo up
    (curl --silent --noproxy '*' --max-time 3 --retry 9 --retry-delay 1 --retry-all-errors $fetch || true; kill 1) &"
  contained ro 0:0 HTTP_LISTEN=127.0.0.1:8080 INTERFACE=lo DHCP_RANGE=proxy \
    setpriv --no-new-privs --bounding-set "-all${capabilities,,}" sh netboot/dnsmasq.sh 2>dnsmasq.log ||
    die "dnsmasq failed: $(<dnsmasq.log)"
  for file in volume/tftp/boot.ipxe image/usr/lib/ipxe/{snponly.efi,undionly.kpxe}; do
    cmp --silent "$file" "${file##*/}" || die "dnsmasq did not serve ${file##*/}: $(<dnsmasq.log)"
  done
  echo "dnsmasq serves iPXE"
}

# As the image's user, and as one that OpenShift might assign. It gets no /tmp that it can write.
check_controller() {
  local id health path
  path=$(rendered provisioning-network 'RACKWRIGHT_RAMDISK value: \K\S+')
  start_cluster
  sed "s|$dir/certs|/mnt|" controller.kubeconfig >volume/kubeconfig
  install -m 644 certs/apiserver.crt volume/
  for id in "$user" 1000680000:0; do
    health=127.0.0.1:$(free_port)
    # Its input keeps it running, as we may lack the right to signal it.
    # shellcheck disable=SC2016 # for the inner shell
    { await 60 $$ curl --fail --noproxy '*' "http://$health/readyz" && touch "ready-$id"; } |
      contained ro "$id" KUBECONFIG=/mnt/kubeconfig sh -c '"$@" & read -r _; kill $!; wait $!' sh \
        "$entrypoint" run --enable-leader-election --health-addr "$health" --metrics-addr 0 --ramdisk "$path" \
        --image-cache "/mnt/cache-${id%:*}" --listen 127.0.0.1:0 --http-listen 127.0.0.1:0 --network-boot \
        >controller.log 2>&1 9>&- || die "the controller failed as $id: $(<controller.log)"
    [[ -e ready-$id ]] || die "the controller did not become ready as $id: $(<controller.log)"
    echo "rackwright is ready as $id"
  done
}
