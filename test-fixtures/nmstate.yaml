# Every field of nmstate that is read.
interfaces:
  - name: bond0
    description: uplinks
    type: bond
    state: up
    mtu: 9000
    link-aggregation:
      mode: active-backup
      options: {miimon: "140", primary: eno2}
      port: [eno1, eno2]
    ipv4: {enabled: true, dhcp: true, auto-dns: false, auto-gateway: false, auto-routes: true}
    ipv6: {enabled: true, dhcp: true, autoconf: true, addr-gen-mode: eui64}
  - name: bond0.30
    type: vlan
    vlan: {base-iface: bond0, id: 30, protocol: 802.1q}
    ipv4:
      enabled: true
      dhcp: false
      address:
        - ip: 192.0.2.10
          prefix-length: 24
    ipv6:
      enabled: true
      address: [{ip: "2001:db8::a", prefix-length: 64}]
  - name: eno1
    type: ethernet
    identifier: mac-address
    mac-address: 3C:FD:FE:00:00:01
    ipv4: {enabled: false}
  - {name: eno3, type: ethernet, state: down, ipv4: {enabled: true, dhcp: true}}
  - {name: br-old, type: linux-bridge, state: absent}
routes:
  config:
    - destination: 0.0.0.0/0
      next-hop-address: 192.0.2.1
      next-hop-interface: bond0.30
      table-id: 254
    - {destination: "::/0", next-hop-address: "fe80::1", next-hop-interface: bond0.30, metric: 5}
dns-resolver:
  config:
    server: [192.0.2.53, "2001:db8::53"]
    search: [lab.example]
