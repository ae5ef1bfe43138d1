# hack/check-image follows these steps without a container engine.
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY hack hack
RUN hack/vm-tools
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY benches benches
RUN cargo build --release --locked --bin rackwright && hack/ramdisk

FROM docker.io/library/debian:bookworm-slim
# The image cache reads qcow2, vmdk and vdi with qemu-img, and IPMI goes through ipmitool.
# dnsmasq and iPXE are for config/overlays/provisioning-network.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates dnsmasq-base ipmitool ipxe qemu-utils \
    && rm -rf /var/lib/apt/lists
# ipmitool would spend most of every run on this list of vendors' names. It refuses an empty one.
RUN mkdir -p /usr/share/misc && printf '0\n  Reserved\n' >/usr/share/misc/enterprise-numbers.txt
COPY --from=build /src/target/release/rackwright /usr/local/bin/rackwright
COPY --from=build /src/target/ramdisk /usr/local/share/rackwright/ramdisk
COPY LICENSE /licenses/LICENSE
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/rackwright"]
CMD ["run"]
