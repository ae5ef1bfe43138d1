#cloud-config
# What `kubeadm join` would leave behind. The test fills in the words between @ signs.
write_files:
- path: /etc/kubernetes/bootstrap-kubelet.conf
  permissions: "0600"
  content: |
    apiVersion: v1
    kind: Config
    current-context: join
    contexts: [{name: join, context: {cluster: lab, user: token}}]
    users: [{name: token, user: {token: "@TOKEN@"}}]
    clusters:
    - name: lab
      cluster: {server: "https://@API@", tls-server-name: kubernetes, certificate-authority-data: "@AUTHORITY@"}
- path: /etc/kubernetes/kubelet.yaml
  content: |
    apiVersion: kubelet.config.k8s.io/v1beta1
    kind: KubeletConfiguration
    rotateCertificates: true
    serverTLSBootstrap: true
    makeIPTablesUtilChains: false
    nodeStatusUpdateFrequency: 4s
- path: /usr/local/bin/join-cluster
  permissions: "0755"
  content: |
    #!/bin/sh -e
    # The image has no curl.
    python3 -c 'import shutil, sys, urllib.request as r; shutil.copyfileobj(r.urlopen(sys.argv[1]), sys.stdout.buffer)' \
      http://@FILES@/node.tar | tar --extract --directory /
    start="systemd-run --property Delegate=yes --property StandardOutput=journal+console"
    $start --service-type notify --property TimeoutStartSec=infinity containerd --log-level warn
    ctr --namespace k8s.io images import --snapshotter native /usr/local/busybox.tar
    # With no default route, the kubelet cannot find its address by itself.
    $start kubelet --config /etc/kubernetes/kubelet.yaml --node-ip "$(hostname -I | cut -d ' ' -f 1)" \
      --bootstrap-kubeconfig /etc/kubernetes/bootstrap-kubelet.conf --kubeconfig /etc/kubernetes/kubelet.conf
runcmd:
- /usr/local/bin/join-cluster
