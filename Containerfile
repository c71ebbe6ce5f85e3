# `cargo xtask image` builds this, with a context that holds the static binary and the CA roots.
FROM scratch
COPY ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY leeboard /leeboard
LABEL org.opencontainers.image.title="Leeboard" org.opencontainers.image.licenses="Apache-2.0"
# Large buffers go back to the system when they are freed. Left alone, glibc raises this limit and keeps them.
ENV MALLOC_MMAP_THRESHOLD_=131072
USER 65532:65532
ENTRYPOINT ["/leeboard"]
CMD ["run"]
