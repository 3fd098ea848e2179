{{- if include "scalewhy.runsBot" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "scalewhy.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "scalewhy.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
