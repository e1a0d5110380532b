FROM python:3.13-slim AS build
WORKDIR /src
COPY requirements.lock ./
RUN python -m venv --without-pip /opt/venv && python -m pip --python /opt/venv install --require-hashes -r requirements.lock
COPY pyproject.toml setup.cfg README.md ./
COPY extender extender
RUN python -m pip --python /opt/venv install --no-deps . && python -m pip --python /opt/venv check

FROM python:3.13-slim
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH
USER 65532:65532
ENTRYPOINT ["gang-extender"]
CMD ["serve"]
