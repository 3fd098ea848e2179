"""Sources of a workload named web, as teams keep them."""

import textwrap

HPA = """\
# Agreed with the payments team.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    minReplicas: 2   # for two zones
    maxReplicas: 10
    metrics:
      - type: Resource
        resource:
            name: 'memory'
            target: {type: Utilization, averageUtilization: 80}  # a guess
      - type: Resource
        resource:
            name: "cpu"
            target:
                type: Utilization
                averageUtilization: 80
"""
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: example.com/app
          resources:
            requests: {cpu: 100m, memory: 256Mi}
"""
CHART = {
    "Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "values.yaml": "port: 80\nscaling:\n  # In percent.\n  busy: 80\n  full: 80\n",
    "templates/deployment.yaml": DEPLOYMENT,
    "templates/hpa.yaml": HPA.replace("80}", "{{ .Values.scaling.full }} }").replace(
        "80", "{{ .Values.scaling.busy }}"
    ),
    "templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\n"
    "stringData: {key: k{{ randAlphaNum 12 }} }\n",
}


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return folder


def under(prefix, files):
    return {f"{prefix}/{name}": text for name, text in files.items()}


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and ".git" not in each.parts)
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in files}
