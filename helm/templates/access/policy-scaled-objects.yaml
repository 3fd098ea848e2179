{{- /* True if the triggers `new` and `old` differ only in their thresholds. */}}
{{- define "scalewhy.isSameTrigger" -}}
{{- include "scalewhy.differOnly" (list "new" "old" "key in ['metricType', 'metadata']") }} && {{ include "scalewhy.differOnly" (list "new.?metadata.orValue({})" "old.?metadata.orValue({})" "key.matches(variables.thresholds)") -}}
{{- end }}

{{- define "scalewhy.policy.scaled-objects" }}
{{- $mark := "autoscaling.keda.sh/" }}
{{- $hpa := "spec.advanced.horizontalPodAutoscalerConfig" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [keda.sh], apiVersions: ["*"], resources: [scaledobjects], operations: [UPDATE]}
variables:
  - name: thresholds
    expression: >-
      '^(activation.*|threshold|value|(queue|list)Length|lag(Threshold|Count)|messageCount|msgBacklogThreshold' +
      '|queryValue|target(Metric|Query)?Value|targetQueueSize)$'
  # A fix may remove a cpu or memory trigger, and Undo bring it back. Those have no address or credentials.
  - name: triggers
    expression: dyn(object).spec.?triggers.orValue([]).filter(each, !(each.type in ['cpu', 'memory']))
  - name: oldTriggers
    expression: dyn(oldObject).spec.?triggers.orValue([]).filter(each, !(each.type in ['cpu', 'memory']))
validations:
{{ include "scalewhy.keepIdentity" . }}
{{ include "scalewhy.allow" (list "metadata.labels") }}
{{ include "scalewhy.allow" (list "metadata.annotations" (print $mark "paused") (print $mark "paused-replicas") (print $mark "paused-scale-in") (print $mark "paused-scale-out") (print $mark "force-activation")) }}
{{ include "scalewhy.allow" (list "spec" "minReplicaCount" "maxReplicaCount" "idleReplicaCount" "cooldownPeriod" "triggers" "advanced") }}
{{ include "scalewhy.allow" (list "spec.advanced" "horizontalPodAutoscalerConfig") }}
{{ include "scalewhy.allow" (list $hpa "behavior") }}
{{ include "scalewhy.allow" (list (print $hpa ".behavior") "scaleDown") }}
{{ include "scalewhy.allow" (list (print $hpa ".behavior.scaleDown") "stabilizationWindowSeconds" "policies" "selectPolicy") }}
- expression: >-
    size(variables.triggers) == size(variables.oldTriggers) &&
    variables.triggers.all(new, variables.oldTriggers.exists(old, {{ include "scalewhy.isSameTrigger" . }})) &&
    variables.oldTriggers.all(old, variables.triggers.exists(new, {{ include "scalewhy.isSameTrigger" . }}))
  message: scalewhy may change only the thresholds and metricType of a trigger
{{- end }}

{{- if .Values.writes.keda }}{{ include "scalewhy.confine" (list . "scaled-objects") }}{{ end }}
