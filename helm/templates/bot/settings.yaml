{{- if include "scalewhy.runsBot" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "scalewhy.metadata" (list . "bot") | nindent 2 }}
data:
  settings.yaml: |
    {{- include "scalewhy.settings" . | nindent 4 }}
{{- end }}
