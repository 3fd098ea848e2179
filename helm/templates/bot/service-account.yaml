{{- /* An upgrade with --reuse-values has no `create`, which then means true. */}}
{{- if and (include "scalewhy.runsBot" .) (dig "create" true .Values.serviceAccount) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "scalewhy.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "scalewhy.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
