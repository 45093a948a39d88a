FROM python:3.11-slim-bookworm

# Debian withdraws superseded versions, so pinning them would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-cjk libexpat1 libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 planner \
    && install --directory --owner planner /workspace

WORKDIR /src
COPY requirements.txt .
RUN pip install --no-cache-dir --no-deps -r requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps .

USER 1000
WORKDIR /workspace
VOLUME /workspace
ENV POPENGINE_WORKSPACE=/workspace POPENGINE_CACHE=/workspace/cache NUMBA_CACHE_DIR=/home/planner/compiled
# One run checks the image, and compiles the kernels that would otherwise hold up the first map.
RUN POPENGINE_CACHE=/tmp/trial/cache popengine run /src/data/simulated/region.toml --out /tmp/trial/run \
    && rm -r /tmp/trial
EXPOSE 8501
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8501); c.request('GET', '/_stcore/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["popengine"]
CMD ["dashboard", "--host", "0.0.0.0", "--port", "8501", "--no-browser"]
