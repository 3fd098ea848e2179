{{- if include "scalewhy.runsBot" . }}
{{- $repository := required "image.repository is required: no image is published, so build the Dockerfile and push it to your registry" .Values.image.repository }}
{{- range $pool := include "scalewhy.pools" . | fromJsonArray }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "scalewhy.metadata" (list . $pool.component) | nindent 2 }}
spec:
  replicas: {{ $pool.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "scalewhy.selector" (list . $pool.component) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- /* The selector's labels win, or the Deployment would lose its pods. */}}
        {{- $selector := include "scalewhy.selector" (list . $pool.component) | fromYaml }}
        {{- merge $selector (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        # Settings are read only at start-up.
        checksum/settings: {{ include "scalewhy.settings" . | sha256sum | quote }}
        # Otherwise the scratch volume would keep this very pod's node from being removed.
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "scalewhy.serviceAccount" . | quote }}
      # The bot takes up to 55 s to finish or hand over its work.
      terminationGracePeriodSeconds: 65
      securityContext:
        {{- include "scalewhy.podSecurity" 10001 | nindent 8 }}
      {{- include "scalewhy.placement" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "scalewhy.selector" (list . $pool.component) | nindent 14 }}
      containers:
        - name: scalewhy
          image: "{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ toJson $pool.args }}
          env:
            {{- include "scalewhy.env" . | nindent 12 }}
          ports:
            - {name: http, containerPort: 3000}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5, periodSeconds: 5}
          {{- if eq .Values.slack.mode "http" }}
          # Requests keep coming until the Service has dropped this pod.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          {{- end }}
          resources: {{ toJson $pool.resources }}
          securityContext:
            {{- include "scalewhy.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/scalewhy/settings, readOnly: true}
            {{- if .Values.kubeconfig.existingSecret }}
            - {name: kubeconfig, mountPath: /etc/scalewhy/kubeconfig, readOnly: true}
            {{- end }}
            {{- if .Values.redis.caSecret }}
            - {name: redis-ca, mountPath: /etc/scalewhy/redis, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: {{ empty .Values.settings.repositories | ternary "128Mi" "2Gi" }}}}
        - {name: settings, configMap: {name: {{ include "scalewhy.name" . }}}}
        {{- with .Values.kubeconfig.existingSecret }}
        - {name: kubeconfig, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.redis.caSecret }}
        - {name: redis-ca, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
{{- end }}
{{- end }}
