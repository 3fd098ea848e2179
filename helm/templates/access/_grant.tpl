{{- define "scalewhy.subject" -}}
{{- if .Values.accessOnly.user -}}
{kind: User, apiGroup: rbac.authorization.k8s.io, name: {{ quote .Values.accessOnly.user }}}
{{- else if .Values.accessOnly.group -}}
{kind: Group, apiGroup: rbac.authorization.k8s.io, name: {{ quote .Values.accessOnly.group }}}
{{- else -}}
{kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: {{ include "scalewhy.serviceAccount" . | quote }}}
{{- end -}}
{{- end -}}

{{/*
Takes the root, a name and namespaces. Grants the rules of the template "scalewhy.rules.NAME", if it has any, in each
of those namespaces, or across the cluster where there are none.
*/}}
{{- define "scalewhy.grant" -}}
{{- $root := index . 0 -}}
{{- $name := printf "%s.%s" (include "scalewhy.globalName" $root) (index . 1) -}}
{{- $labels := include "scalewhy.labels" $root | fromYaml -}}
{{- with $rules := include (print "scalewhy.rules." (index . 1)) $root | trim -}}
{{- range $namespace := index $ 2 | default (list "") }}
{{- $role := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $name "labels" $labels }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ $name }}}
subjects:
  - {{ include "scalewhy.subject" $root }}
{{- end }}
{{- end }}
{{- end -}}
