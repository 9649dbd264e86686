# For a pipeline that needs a shell, as GitLab's do, pass --build-arg BASE=gcr.io/distroless/cc-debian13:debug-nonroot.
ARG BASE=gcr.io/distroless/cc-debian13:nonroot

FROM docker.io/library/rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin otelsync

FROM registry.k8s.io/kustomize/kustomize:v5.7.1 AS kustomize

# The base holds the C library, the CA roots and the time zones.
FROM ${BASE}
COPY --from=build /src/target/release/otelsync /usr/local/bin/
COPY --from=kustomize /app/kustomize /usr/local/bin/
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["otelsync"]
