# One image for every Ray node. torch brings CUDA's libraries, and the node its NVIDIA driver.
# Ray needs the same Python on all nodes, down to its patch version.
FROM python:3.11.14-slim

# Triton builds its launcher with gcc, and KubeRay's probes call wget.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends gcc libc6-dev wget \
 && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir ray==2.61.0 torch==2.13.0

RUN useradd --create-home --uid 1000 ray
WORKDIR /home/ray/fire-dist
COPY --chown=ray . .
RUN pip install --no-cache-dir --editable '.[aws]'
USER 1000

# numba keeps the compiled kernels here.
ENV NUMBA_CACHE_DIR=/home/ray/.cache/numba
# GKE mounts the node's driver here, and leaves it to the image to look there.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin
