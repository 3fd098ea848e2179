{{/*
Takes two maps and a test of `key`. True if they differ only at keys that pass it. Naming what may change, rather than
what may not, also covers the fields that Kubernetes adds later.
*/}}
{{- define "scalewhy.differOnly" -}}
{{- $new := index . 0 }}{{ $old := index . 1 }}{{ $isFree := index . 2 -}}
{{ $new }}.all(key, ({{ $isFree }}) || key in {{ $old }} && {{ $new }}[key] == {{ $old }}[key]) && {{ $old }}.all(key, ({{ $isFree }}) || key in {{ $new }})
{{- end -}}

{{/* Takes a dotted path in the object, and a test of `key`. A map that is missing counts as empty. */}}
{{- define "scalewhy.changesOnly" -}}
{{- $path := printf ".?%s.orValue({})" (first . | replace "." ".?") -}}
{{- include "scalewhy.differOnly" (list (print "dyn(object)" $path) (print "dyn(oldObject)" $path) (last .)) -}}
{{- end -}}

{{/* Takes a dotted path and the keys under it that may change. Gives a validation. */}}
{{- define "scalewhy.allow" -}}
{{- $isFree := empty (rest .) | ternary "false" (print "key in " (toJson (rest .))) -}}
- expression: {{ include "scalewhy.changesOnly" (list (first .) $isFree) | quote }}
  message: scalewhy may change {{ with rest . }}only {{ join ", " . }}{{ else }}nothing{{ end }} in {{ first . }}
{{- end -}}

{{/* What every policy on an update begins with. The API server itself changes the first three. */}}
{{- define "scalewhy.keepIdentity" -}}
- expression: {{ include "scalewhy.differOnly" (list "dyn(object)" "dyn(oldObject)" "key in ['metadata', 'spec']") | quote }}
  message: scalewhy may change only metadata and spec
- expression: {{ include "scalewhy.changesOnly" (list "metadata" "key in ['generation', 'resourceVersion', 'managedFields', 'labels', 'annotations']") | quote }}
  message: scalewhy may change no owner, finalizer or other metadata
{{- end -}}

{{- define "scalewhy.isBot" -}}
{{- if .Values.accessOnly.group -}}
{{ toJson .Values.accessOnly.group }} in request.userInfo.?groups.orValue([])
{{- else -}}
{{- $account := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "scalewhy.serviceAccount" .) -}}
request.userInfo.?username.orValue("") == {{ .Values.accessOnly.user | default $account | toJson }}
{{- end -}}
{{- end -}}

{{/* Takes the root and a name. Binds the template "scalewhy.policy.NAME" to the bot's requests, and no one else's. */}}
{{- define "scalewhy.confine" -}}
{{- $root := first . -}}
{{- $name := printf "%s.%s" (include "scalewhy.globalName" $root) (last .) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "scalewhy.labels" $root | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConditions:
    - {name: is-scalewhy, expression: {{ include "scalewhy.isBot" $root | quote }}}
  {{- include (print "scalewhy.policy." (last .)) $root | trim | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "scalewhy.labels" $root | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end -}}
