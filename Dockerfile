# Both bases are Debian 12: the binary links to its glibc and OpenSSL.
ARG BUILD_IMAGE=docker.io/library/rust:1.95-bookworm
ARG RUN_IMAGE=gcr.io/distroless/cc-debian12:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /kafspan
# Cargo features, such as msk-iam.
ARG FEATURES=""

# The dependencies get a layer of their own, which lasts until a manifest changes.
COPY Cargo.toml Cargo.lock ./
COPY xtask/Cargo.toml xtask/
RUN mkdir src xtask/src \
    && touch src/lib.rs xtask/src/lib.rs \
    && cargo build --release --locked --features "${FEATURES}" --lib

COPY src src
COPY ui/app ui/app
# Cargo goes by modification times, and the real lib.rs is older than the empty one.
RUN touch src/lib.rs && cargo build --release --locked --features "${FEATURES}" --bin kafspan

# No shell and no package manager; CA certificates are included.
FROM ${RUN_IMAGE}
ARG VERSION=dev
ARG REVISION=unknown
LABEL org.opencontainers.image.title="kafspan" \
      org.opencontainers.image.description="Streams exactly what a Kafka consumer group has consumed, reports its lag and resets it, over HTTP" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}"
COPY --from=build /kafspan/target/release/kafspan /usr/local/bin/kafspan
COPY LICENSE /usr/share/doc/kafspan/LICENSE

# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENV KAFSPAN_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s CMD ["/usr/local/bin/kafspan", "health"]
ENTRYPOINT ["/usr/local/bin/kafspan"]
CMD ["serve"]
