# The stack of `crawlwall up` in one image. Build it from the top of the checkout:
#
#     docker build -f docker/Dockerfile -t crawlwall .
FROM python:3.14-slim-trixie

ENV LANG=C.UTF-8 \
    PATH=/opt/crawlwall/.venv/bin:$PATH \
    CRAWLWALL_JARS_FOLDER=/opt/crawlwall/jars

WORKDIR /opt/crawlwall
COPY . .

# setup.sh installs what the stack needs, and fetches the jars.
# Java's package expects a folder that slim images lack.
RUN mkdir -p /usr/share/man/man1 \
    && apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates socat \
    && PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 scripts/setup.sh scan stack demo \
    && chmod -R a+rX . \
    && rm -rf .tools /var/lib/apt/lists/* /var/lib/mysql

RUN useradd --uid 10001 --create-home crawlwall \
    && install -d -o crawlwall -g crawlwall -m 700 /data

ENV CRAWLWALL_HOME=/data
USER 10001
WORKDIR /home/crawlwall
VOLUME /data

HEALTHCHECK --interval=30s --timeout=30s --start-period=10m \
    CMD ["python", "-m", "crawlwall_cli.stack.container", "check"]
ENTRYPOINT ["python", "-m", "crawlwall_cli.stack.container", "run"]
