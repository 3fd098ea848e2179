{{- define "scalewhy.policy.hpas" }}
matchConstraints:
  resourceRules:
    # A request to another version is converted to this one.
    - {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: [UPDATE]}
variables:
  # The API server adds this with the first scaleDown setting, and Undo takes it away again.
  - name: defaultScaleUp
    expression: >-
      dyn({'stabilizationWindowSeconds': dyn(0), 'selectPolicy': dyn('Max'), 'policies': dyn([
        {'type': dyn('Pods'), 'value': dyn(4), 'periodSeconds': dyn(15)},
        {'type': dyn('Percent'), 'value': dyn(100), 'periodSeconds': dyn(15)}])})
validations:
{{ include "scalewhy.keepIdentity" . }}
{{ include "scalewhy.allow" (list "metadata.labels") }}
{{ include "scalewhy.allow" (list "metadata.annotations") }}
{{ include "scalewhy.allow" (list "spec" "minReplicas" "maxReplicas" "metrics" "behavior") }}
{{ include "scalewhy.allow" (list "spec.behavior" "scaleDown" "scaleUp") }}
{{ include "scalewhy.allow" (list "spec.behavior.scaleDown" "stabilizationWindowSeconds" "policies" "selectPolicy") }}
- expression: >-
    dyn(object).spec.?behavior.?scaleUp.orValue(variables.defaultScaleUp) ==
    dyn(oldObject).spec.?behavior.?scaleUp.orValue(variables.defaultScaleUp)
  message: scalewhy may change nothing in spec.behavior.scaleUp
{{- end }}

{{- if .Values.writes.hpa }}{{ include "scalewhy.confine" (list . "hpas") }}{{ end }}
