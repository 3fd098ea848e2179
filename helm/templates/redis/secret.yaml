{{- if and (include "scalewhy.runsRedis" .) (not .Values.redis.existingSecret) }}
{{- $present := lookup "v1" "Secret" .Release.Namespace (include "scalewhy.redisSecret" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "scalewhy.metadata" (list . "redis") | nindent 2 }}
data:
  # Kept on an upgrade, since running pods hold it.
  password: {{ dig "data" "password" (randAlphaNum 40 | b64enc) $present | quote }}
{{- end }}
