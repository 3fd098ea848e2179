{{- if and (include "scalewhy.runsBot" .) .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "scalewhy.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (include "scalewhy.labels" . | fromYaml) .Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels:
      {{- omit (include "scalewhy.selector" (list . "bot") | fromYaml) "app.kubernetes.io/component" | toYaml | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics}
{{- end }}
