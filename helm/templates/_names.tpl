{{/* Short enough for the suffixes that a StatefulSet adds. */}}
{{- define "scalewhy.name" -}}
{{- $name := contains "scalewhy" .Release.Name | ternary .Release.Name (print .Release.Name "-scalewhy") -}}
{{- $name | trunc 46 | trimSuffix "-" -}}
{{- end -}}

{{/* For objects outside the release's namespace, where two releases of one name would collide. */}}
{{- define "scalewhy.globalName" -}}
{{ include "scalewhy.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "scalewhy.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "scalewhy.name" .) }}
{{- end -}}

{{- define "scalewhy.redisSecret" -}}
{{ .Values.redis.existingSecret | default (empty .Values.redis.url | ternary (print (include "scalewhy.name" .) "-redis") "") }}
{{- end -}}

{{- define "scalewhy.labels" -}}
app.kubernetes.io/name: scalewhy
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Takes the root and a component. */}}
{{- define "scalewhy.selector" -}}
app.kubernetes.io/name: scalewhy
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes the root and a component. */}}
{{- define "scalewhy.metadata" -}}
{{- $root := first . -}}
name: {{ include "scalewhy.name" $root }}{{ if ne (last .) "bot" }}-{{ last . }}{{ end }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "scalewhy.labels" $root | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Empty for no. */}}
{{- define "scalewhy.runsBot" -}}
{{ if not (or .Values.accessOnly.user .Values.accessOnly.group) }}yes{{ end }}
{{- end -}}

{{- define "scalewhy.runsRedis" -}}
{{ if not .Values.redis.url }}{{ include "scalewhy.runsBot" . }}{{ end }}
{{- end -}}

{{/* The families that are switched on, with spaces between them. */}}
{{- define "scalewhy.families" -}}
{{- $on := list -}}
{{- range $family, $isOn := omit .Values.writes "namespaces" -}}
  {{- if $isOn }}{{ $on = append $on $family }}{{ end -}}
{{- end -}}
{{ join " " $on }}
{{- end -}}
