# From the project's root: docker build -f deploy/Dockerfile -t sasstream .
FROM python:3.11-slim AS build
# The pip extras to include, such as epics,nexus.
ARG EXTRAS=epics
COPY pyproject.toml README.md LICENSE /source/
COPY sasstream /source/sasstream
RUN python -m venv /opt/sasstream \
    && /opt/sasstream/bin/pip install --no-cache-dir "/source[$EXTRAS]"

FROM python:3.11-slim
RUN useradd --system --uid 956 --user-group sasstream \
    && install -d -o sasstream -g sasstream /var/lib/sasstream /var/cache/sasstream
COPY --from=build /opt/sasstream /opt/sasstream
COPY deploy/sasstream.toml /etc/sasstream/sasstream.toml
ENV PATH=/opt/sasstream/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/sasstream/numba \
    XDG_CACHE_HOME=/var/cache/sasstream
USER sasstream
VOLUME ["/var/lib/sasstream", "/var/cache/sasstream"]
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:9560/healthz')"]
ENTRYPOINT ["sasstream"]
CMD ["serve", "--config", "/etc/sasstream/sasstream.toml"]
