# From the root of a clone: docker build -f deploy/Dockerfile -t reprobot .
FROM debian:trixie-slim AS base
RUN apt-get update -qq \
    && apt-get install -qq -y --no-install-recommends ca-certificates git passwd python3 \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update -qq \
    && apt-get install -qq -y --no-install-recommends python3-venv \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/uv/bin:$PATH VIRTUAL_ENV=/opt/reprobot UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /src
COPY requirements/ requirements/
RUN python3 -m venv /opt/uv \
    && pip install --no-cache-dir --require-hashes -r requirements/uv.txt \
    && uv venv --python /usr/bin/python3 /opt/reprobot \
    && uv pip install --require-hashes -r requirements/runtime.txt
# For Bedrock, Vertex AI and OpenAI-compatible endpoints. uv checks these against dev.txt's hashes.
RUN uv pip install -c requirements/dev.txt 'anthropic[bedrock,vertex]' openai
COPY . .
RUN uv pip install --no-deps --build-constraints requirements/build.txt .

FROM base
RUN groupadd --gid 10001 reprobot \
    && useradd --uid 10001 --gid 10001 --home-dir /data --no-create-home reprobot \
    && install -d -o reprobot -g reprobot -m 700 /data
COPY --from=build /opt/reprobot /opt/reprobot
# The local sandbox would need the container's own confinement turned off.
ENV PATH=/opt/reprobot/bin:$PATH REPROBOT_DATA_DIR=/data REPROBOT_SANDBOX=e2b
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --timeout=10s --start-period=60s CMD ["python3", "-c", "import http.client, sys; \
c = http.client.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); \
sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["reprobot"]
CMD ["serve", "--host", "0.0.0.0"]
