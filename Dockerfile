FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/ogive uv sync --frozen --no-dev --no-editable --extra mcmc --compile-bytecode

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home ogive && install -d -m 700 -o ogive /data
COPY --from=build /opt/ogive /opt/ogive
ENV PATH=/opt/ogive/bin:$PATH OGIVE_DATA_DIR=/data
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["ogive"]
CMD ["serve", "--host", "0.0.0.0"]
