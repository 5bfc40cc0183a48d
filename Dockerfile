# The `pondskater` binary. For your own application, change the two lines that name it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin pondskater

FROM debian:bookworm-slim
# As process 1 the program would ignore SIGTERM, so tini passes it on.
RUN apt-get update && apt-get install --yes --no-install-recommends tini ca-certificates libssl3 tzdata \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/pondskater /usr/local/bin/app
COPY samples /samples
USER 65534:65534
ENTRYPOINT ["tini", "--", "app"]
