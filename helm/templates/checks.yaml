{{- /* What the schema can't say, or not clearly. Renders nothing. */ -}}
{{- with .Values -}}
{{- if and .writes.autoscaler (not .autoscaler.namespace) -}}
  {{- fail "writes.autoscaler needs autoscaler.namespace" -}}
{{- end -}}
{{- $confined := without (include "scalewhy.families" $ | splitList " ") "" "asg" -}}
{{- $version := $.Capabilities.KubeVersion.Version -}}
{{- if and $confined (semverCompare "<1.30.0-0" $version) -}}
  {{- fail (printf "writes.%s needs Kubernetes 1.30 or later for its admission policy, and this is %s. For helm template, give the cluster's version with --kube-version" (first $confined) $version) -}}
{{- end -}}
{{- if not (or (dig "create" true .serviceAccount) .serviceAccount.name) -}}
  {{- fail "serviceAccount.create=false needs serviceAccount.name" -}}
{{- end -}}
{{- $known := list -}}
{{- range .settings.clusters | default (list dict) }}{{ $known = append $known (.name | default "default") }}{{ end -}}
{{- range .workers }}{{ range .clusters }}{{ if not (has . $known) -}}
  {{- fail (printf "workers: %s is not among settings.clusters" .) -}}
{{- end }}{{ end }}{{ end -}}
{{- if and .accessOnly.user .accessOnly.group -}}
  {{- fail "set accessOnly.user or accessOnly.group, not both" -}}
{{- end -}}
{{- if and .redis.url (not (regexMatch "^rediss?://" .redis.url)) -}}
  {{- fail "redis.url must begin with redis:// or rediss://" -}}
{{- end -}}
{{- if regexMatch "^[^@]*//[^@]*:[^@]+@|[?&]password=" .redis.url -}}
  {{- fail "redis.url must not hold a password: put it in the Secret that redis.existingSecret names" -}}
{{- end -}}
{{- if and .redis.caSecret (not (hasPrefix "rediss://" .redis.url)) -}}
  {{- fail "redis.caSecret needs a redis.url that begins with rediss://" -}}
{{- end -}}
{{- if and .ingress.enabled (ne .slack.mode "http") -}}
  {{- fail "ingress.enabled needs slack.mode=http: Socket Mode takes no requests" -}}
{{- end -}}
{{- if and .networkPolicy.enabled (eq .slack.mode "http") (not .networkPolicy.from) -}}
  {{- fail "with slack.mode=http, networkPolicy.from must admit whatever forwards Slack's requests" -}}
{{- end -}}
{{- if and .networkPolicy.enabled .serviceMonitor.enabled (not .networkPolicy.from) -}}
  {{- fail "with serviceMonitor.enabled, networkPolicy.from must admit Prometheus" -}}
{{- end -}}
{{- end -}}
