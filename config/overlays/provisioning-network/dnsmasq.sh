# shellcheck shell=sh
# Puts the site's values into the files of config/netboot, which lie beside this one, and becomes dnsmasq.
# It writes only to the current folder. Arguments go to dnsmasq.
set -eu
files=$(dirname "$0")

case $DHCP_RANGE in
  # Any address of the network stands for it.
  proxy) template=proxy.conf range=${HTTP_LISTEN%:*},proxy ;;
  *) template=server.conf range=$DHCP_RANGE,1h ;;
esac

mkdir -p tftp
ln -sf /usr/lib/ipxe/undionly.kpxe /usr/lib/ipxe/snponly.efi tftp/
sed "s|^set rackwright .*|set rackwright http://$HTTP_LISTEN|" "$files/boot.ipxe" >tftp/boot.ipxe
sed -e "s|^interface=.*|interface=$INTERFACE|" -e "s|^dhcp-range=.*|dhcp-range=$range|" \
  -e "s|^tftp-root=.*|tftp-root=$PWD/tftp|" "$files/$template" >dnsmasq.conf

exec dnsmasq --keep-in-foreground --log-facility=- --pid-file --conf-file=dnsmasq.conf \
  --dhcp-leasefile="$PWD/leases" "$@"
