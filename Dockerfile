# Any Linux image with Python 3.11 or newer, its venv module and CA certificates.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src

# The build tools get an environment of their own, which stays behind.
# Wheels only: a source package would fetch build tools that no lock pins.
COPY requirements.txt requirements-build.txt ./
RUN python3 -m venv /opt/build \
    && python3 -m venv --without-pip /opt/scalewhy \
    && /opt/build/bin/pip install --require-hashes --only-binary :all: -r requirements-build.txt \
    && /opt/build/bin/pip --python /opt/scalewhy/bin/python install --require-hashes --only-binary :all: \
        --no-compile -r requirements.txt

# What a pull request needs, from conda-forge. With an empty value, the image goes without.
ARG PROGRAMS="git=2 kubernetes-helm=3 kustomize=5"
# os._exit, because rattler's threads can crash an interpreter that is shutting down.
RUN mkdir /opt/programs && [ -z "${PROGRAMS}" ] || /opt/build/bin/python -c "import asyncio, os, rattler, sys; \
records = asyncio.run(rattler.solve(['conda-forge'], sys.argv[1:], virtual_packages=rattler.VirtualPackage.detect())); \
asyncio.run(rattler.install(records, '/opt/programs', show_progress=False)); os._exit(0)" ${PROGRAMS} \
    && chmod -R a+rX,go-w /opt/programs

COPY pyproject.toml README.md ./
COPY bot bot
COPY playbooks playbooks
# A read-only file system can't cache bytecode. Unchecked, it stays valid when a builder resets file times.
RUN /opt/build/bin/pip wheel --no-index --no-deps --no-build-isolation --wheel-dir dist . \
    && /opt/build/bin/pip --python /opt/scalewhy/bin/python install --no-index --no-compile dist/*.whl \
    && /opt/scalewhy/bin/python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/scalewhy/lib \
    && chmod -R a+rX,go-w /opt/scalewhy

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="scalewhy" \
      org.opencontainers.image.description="Explains why Kubernetes workloads and AWS groups aren't shrinking."
# The official Python images come without the standard library's bytecode.
RUN python3 -c "import compileall, re, sysconfig; \
compileall.compile_dir(sysconfig.get_path('stdlib'), rx=re.compile('/(tests?|site-packages)/'), quiet=1)"
COPY --from=build /opt/programs /opt/programs
COPY --from=build /opt/scalewhy /opt/scalewhy

# Only /tmp has to be writable.
ENV PATH=/opt/scalewhy/bin:${PATH}:/opt/programs/bin \
    HOME=/tmp \
    MPLCONFIGDIR=/tmp/matplotlib \
    PYTHONDONTWRITEBYTECODE=1 \
    PYTHONUNBUFFERED=1 \
    SCALEWHY_LISTEN=0.0.0.0:3000
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
EXPOSE 3000
ENTRYPOINT ["scalewhy"]
CMD ["serve"]
