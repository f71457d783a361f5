# One image for every service. Build it from the repository's root.
FROM python:3.11.14-slim-bookworm AS build

# `cpu`, or a CUDA build of torch such as `cu132`.
ARG TORCH_BACKEND=cpu
ENV UV_TORCH_BACKEND=$TORCH_BACKEND UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/askwho
RUN pip install --no-cache-dir uv==0.14.0 && uv venv /opt/askwho

WORKDIR /src
COPY pyproject.toml requirements.lock ./
RUN uv pip install --requirements pyproject.toml --extra postgres --constraints requirements.lock
COPY . .
RUN uv pip install --no-deps .


FROM python:3.11.14-slim-bookworm

RUN useradd --uid 10001 --create-home askwho
COPY --from=build /opt/askwho /opt/askwho
ENV PATH=/opt/askwho/bin:$PATH NUMBA_CACHE_DIR=/home/askwho/.numba PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/askwho

# The demo runs all the models, which leaves their compiled code in numba's cache.
RUN askwho demo --port 0 --seconds 1

EXPOSE 8080
ENTRYPOINT ["askwho"]
CMD ["serve"]
