{{/*
The settings file, with approvers only for the families that are switched on, so that no card is posted whose write
can only be denied. Further clusters have `writes` of their own, so with any of those the approvals stay as written.
*/}}
{{- define "scalewhy.settings" -}}
{{- $settings := deepCopy .Values.settings -}}
{{- $isAlone := not .Values.kubeconfig.existingSecret -}}
{{- range $settings.clusters }}{{ if .eks }}{{ $isAlone = false }}{{ end }}{{ end -}}
{{- if and $isAlone $settings.approvals -}}
  {{- $families := include "scalewhy.families" . | splitList " " | compact -}}
  {{- if $settings.repositories }}{{ $families = append $families "git" }}{{ end -}}
  {{- $approvals := $settings.approvals -}}
  {{- $written := $approvals.rules | default list -}}
  {{- with $approvals.approvers }}{{ $written = append $written (dict "approvers" .) }}{{ end -}}
  {{- $rules := list -}}
  {{- range $rule := $written -}}
    {{- with include "scalewhy.kindsWithin" (list ($rule.kinds | default (list "*")) $families) | fromJsonArray -}}
      {{- $rules = append $rules (set $rule "kinds" .) -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set $settings "approvals" (set (omit $approvals "approvers") "rules" $rules) -}}
{{- end -}}
{{- toYaml $settings -}}
{{- end -}}

{{/* Takes patterns of fix kinds, and families. Gives patterns for what lies in both, and never for more. */}}
{{- define "scalewhy.kindsWithin" -}}
{{- $kinds := list -}}
{{- range $pattern := first . -}}
  {{- $parts := splitn "." 2 $pattern -}}
  {{- $ofFamily := regexQuoteMeta $parts._0 | replace "\\*" ".*" | replace "\\?" "." | printf "^%s$" -}}
  {{- $ofKind := regexQuoteMeta $pattern | replace "\\*" ".*" | replace "\\?" "." | printf "^%s$" -}}
  {{- $rest := $parts._1 | default (hasSuffix "*" $pattern | ternary "*" "") -}}
  {{- range $family := last $ -}}
    {{- if eq $family "evictionMarks" -}}
      {{- if regexMatch $ofKind "workload.allow-eviction" }}{{ $kinds = append $kinds "workload.allow-eviction" }}{{ end -}}
    {{- else if and $rest (regexMatch $ofFamily $family) -}}
      {{- $kinds = append $kinds (print $family "." $rest) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- uniq $kinds | toJson -}}
{{- end -}}
