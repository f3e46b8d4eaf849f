FROM maven:3.9-eclipse-temurin-17 AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev make \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY pom.xml Makefile ./
COPY bin bin
COPY native native
COPY clients/java clients/java
COPY src/main src/main
RUN make build

FROM eclipse-temurin:17-jre
# curl is for health checks, and the others are for RDMA.
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl libibverbs1 ibverbs-providers \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 7470 boltmem \
    && useradd --uid 7470 --gid 7470 --no-create-home --shell /usr/sbin/nologin boltmem \
    && install -d -o 7470 -g 7470 /run/boltmem /var/lib/boltmem
COPY --from=build /source/bin/boltmem /source/target/boltmem.jar /opt/boltmem/
# On this address the broker refuses to start without BOLTMEM_TOKEN. JNA unpacks the shim under XDG_CACHE_HOME.
ENV SERVER_ADDRESS=0.0.0.0 \
    BOLTMEM_SOCKET=/run/boltmem/boltmem.sock \
    XDG_CACHE_HOME=/tmp
ENV PATH=/opt/boltmem:$PATH
USER 7470:7470
EXPOSE 7470 7471
HEALTHCHECK --start-period=60s CMD ["curl", "--fail", "--silent", "--max-time", "5", "http://127.0.0.1:7470/actuator/health/readiness"]
ENTRYPOINT ["boltmem"]
CMD ["serve"]
