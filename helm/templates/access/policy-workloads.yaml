{{- /*
Takes a list of words. Gives those that no fix sets. A flag and a value that follows it as a word of its own count as
one, and NUL, which no argument can hold, ends each word.
*/}}
{{- define "scalewhy.fixedWords" -}}
{{ . }}.orValue([]).map(word, string(word) + '\x00').join().findAll(r'-[^=\x00]*\x00[^-\x00][^\x00]*\x00|[^\x00]*\x00').filter(flag, !flag.matches(variables.settable))
{{- end }}

{{- define "scalewhy.policy.workloads" }}
{{- $writes := .Values.writes }}
matchConstraints:
  resourceRules:
    - {apiGroups: [apps], apiVersions: ["*"], resources: [deployments, statefulsets], operations: [UPDATE]}
    - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [rollouts], operations: [UPDATE]}
variables:
  - name: isWritable
    expression: >-
      {{ $writes.workload }}{{ with $writes.namespaces }} && request.namespace in {{ toJson . }}{{ end }}
  - name: mayMark
    expression: >-
      {{ $writes.evictionMarks | default false }}{{ with $writes.namespaces }} && request.namespace in {{ toJson . }}{{ end }}
  - name: isAutoscaler
    expression: >-
      {{ $writes.autoscaler }} && request.resource.resource == 'deployments' &&
      request.namespace == {{ toJson .Values.autoscaler.namespace }} && request.name == {{ toJson .Values.autoscaler.deployment }}
  # A value holds nothing that a shell or the kubelet would expand. Only a switch may stand bare: any other flag
  # would take the next one as its value.
  - name: settable
    expression: >-
      '^--?((max-node-provision-time|max-nodes-total|nodes|scale-down-delay-after-add|scale-down-unneeded-time' +
      '|scale-down-unready-time|scale-down-utilization-threshold|scale-down-gpu-utilization-threshold' +
      '|ignore-taint|startup-taint)' + r'[=\x00][\w.:/@+=,-]*' +
      '|(scale-down-enabled|scale-down-unready-enabled|ignore-daemonsets-utilization|ignore-mirror-pods-utilization' +
      '|scale-up-timeout)' + r'([=\x00][\w.:/@+=,-]*)?)\x00$'
  - {name: containers, expression: "dyn(object).spec.?template.?spec.?containers.orValue([])"}
  - {name: oldContainers, expression: "dyn(oldObject).spec.?template.?spec.?containers.orValue([])"}
validations:
{{ include "scalewhy.keepIdentity" . }}
{{ include "scalewhy.allow" (list "metadata.labels") }}
{{ include "scalewhy.allow" (list "metadata.annotations") }}
{{ include "scalewhy.allow" (list "spec" "template") }}
{{ include "scalewhy.allow" (list "spec.template" "spec" "metadata") }}
{{ include "scalewhy.allow" (list "spec.template.metadata" "annotations") }}
- expression: >-
    {{ include "scalewhy.changesOnly" (list "spec.template.metadata.annotations" "variables.mayMark && key in ['cluster-autoscaler.kubernetes.io/safe-to-evict', 'cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes', 'karpenter.sh/do-not-disrupt']") }}
  message: scalewhy may change only the eviction marks in spec.template.metadata.annotations, with writes.evictionMarks
{{ include "scalewhy.allow" (list "spec.template.spec.affinity" "nodeAffinity") }}
{{ include "scalewhy.allow" (list "spec.template.spec.affinity.nodeAffinity" "preferredDuringSchedulingIgnoredDuringExecution") }}
- expression: >-
    {{ include "scalewhy.changesOnly" (list "spec.template.spec" "variables.isWritable && key in ['terminationGracePeriodSeconds', 'affinity'] || variables.isAutoscaler && key == 'containers'") }}
  message: scalewhy may not change that part of spec.template.spec
- expression: >-
    !variables.isAutoscaler ||
    variables.containers.map(each, each.name) == variables.oldContainers.map(each, each.name) &&
    variables.containers.all(new, variables.oldContainers.exists(old,
      {{ include "scalewhy.differOnly" (list "new" "old" "key in ['command', 'args']") }} &&
      new.?command.orValue([''])[0] == old.?command.orValue([''])[0] &&
      {{ include "scalewhy.fixedWords" "new.?command" }} == {{ include "scalewhy.fixedWords" "old.?command" }} &&
      {{ include "scalewhy.fixedWords" "new.?args" }} == {{ include "scalewhy.fixedWords" "old.?args" }}))
  message: scalewhy may change only the flags that its fixes set in Cluster Autoscaler's containers
{{- end }}

{{- if or .Values.writes.workload .Values.writes.evictionMarks .Values.writes.autoscaler }}{{ include "scalewhy.confine" (list . "workloads") }}{{ end }}
