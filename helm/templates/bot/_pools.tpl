{{/* Each set of pods: the bot's own, and one for each entry of `workers`. */}}
{{- define "scalewhy.pools" -}}
{{- $pools := list -}}
{{- $own := list "serve" -}}
{{- range .Values.workers -}}
  {{- $args := list "serve" -}}
  {{- range .clusters -}}
    {{- $args = append $args (print "--worker-for=" .) -}}
    {{- $own = append $own (print "--no-worker-for=" .) -}}
  {{- end -}}
  {{- $size := dict "replicas" (dig "replicas" 1 .) "resources" (.resources | default $.Values.resources) -}}
  {{- $pools = append $pools (merge (dict "component" (print "worker-" .name) "args" $args) $size) -}}
{{- end -}}
{{- prepend $pools (dict "component" "bot" "args" $own "replicas" .Values.replicas "resources" .Values.resources) | toJson -}}
{{- end -}}
