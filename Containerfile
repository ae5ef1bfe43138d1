FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY benches benches
RUN cargo build --release --locked --bin rackwright

# Has glibc, for DNS, and the public CA certificates, and no shell.
FROM gcr.io/distroless/cc-debian12
COPY --from=build /src/target/release/rackwright /usr/local/bin/rackwright
COPY LICENSE /licenses/LICENSE
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/rackwright"]
CMD ["run"]
