# From the repository's root: docker build -f deploy/Dockerfile -t hooktrail:0.2.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# With the shims for this processor's Linux and for Windows. Mount a release's folder for the others.
RUN rustup target add x86_64-pc-windows-gnu && deploy/build-release \
    && mkdir /shims && cp target/dist/hooktrail-shim-* target/dist/SHA256SUMS /shims

FROM debian:bookworm-slim
# curl is for health checks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 hooktrail \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/hooktrail --shell /usr/sbin/nologin hooktrail \
    && install --directory --owner 10001 --group 10001 /var/lib/hooktrail
COPY --from=build /src/target/release/hooktrail /usr/local/bin/hooktrail
COPY --from=build /shims /usr/local/share/hooktrail/shims
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV HOOKTRAIL_DATA_DIR=/var/lib/hooktrail HOOKTRAIL_LISTEN=0.0.0.0:7878 \
    HOOKTRAIL_SHIM_DIR=/usr/local/share/hooktrail/shims
VOLUME /var/lib/hooktrail
EXPOSE 7878
ENTRYPOINT ["hooktrail"]
CMD ["serve"]
