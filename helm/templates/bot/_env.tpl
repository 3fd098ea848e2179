{{- define "scalewhy.redisUrl" -}}
{{- $url := .Values.redis.url | default (printf "redis://%s-redis:6379/0" (include "scalewhy.name" .)) -}}
{{- $url }}{{ if .Values.redis.caSecret }}{{ contains "?" $url | ternary "&" "?" }}ssl_ca_certs=/etc/scalewhy/redis/ca.crt{{ end -}}
{{- end -}}

{{- define "scalewhy.ownEnv" -}}
- {name: SCALEWHY_CONFIG, value: /etc/scalewhy/settings/settings.yaml}
- {name: SCALEWHY_LISTEN, value: "0.0.0.0:3000"}
- {name: SCALEWHY_REDIS_URL, value: {{ include "scalewhy.redisUrl" . | quote }}}
{{- with include "scalewhy.redisSecret" . }}
- name: SCALEWHY_REDIS_PASSWORD
  valueFrom: {secretKeyRef: {name: {{ quote . }}, key: password}}
{{- end }}
{{- range list "SLACK_BOT_TOKEN" (eq .Values.slack.mode "http" | ternary "SLACK_SIGNING_SECRET" "SLACK_APP_TOKEN") }}
- name: {{ . }}
  valueFrom: {secretKeyRef: {name: {{ quote $.Values.slack.existingSecret }}, key: {{ . }}}}
{{- end }}
{{- if .Values.kubeconfig.existingSecret }}
- {name: KUBECONFIG, value: /etc/scalewhy/kubeconfig/config}
{{- end }}
{{- end -}}

{{/* A variable under `env` replaces ours, since a name that occurs twice breaks later upgrades. */}}
{{- define "scalewhy.env" -}}
{{- $given := list -}}
{{- range .Values.env }}{{ $given = append $given .name }}{{ end -}}
{{- $kept := list -}}
{{- range include "scalewhy.ownEnv" . | fromYamlArray -}}
  {{- if not (has .name $given) }}{{ $kept = append $kept . }}{{ end -}}
{{- end -}}
{{- concat $kept (.Values.env | default list) | toYaml -}}
{{- end -}}
