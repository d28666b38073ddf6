FROM python:3.13-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/dispatchbot \
 && /opt/dispatchbot/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home --home-dir /data dispatchbot
COPY --from=build /opt/dispatchbot /opt/dispatchbot
ENV PATH=/opt/dispatchbot/bin:$PATH HOST=0.0.0.0 PORT=3000
USER 10001
WORKDIR /data
EXPOSE 3000
HEALTHCHECK --start-period=30s \
  CMD ["python", "-c", "import os, urllib.request as u; u.urlopen('http://127.0.0.1:' + os.environ['PORT'] + '/health')"]
ENTRYPOINT ["dispatchbot"]
CMD ["serve"]
