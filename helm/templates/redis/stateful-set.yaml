{{- if include "scalewhy.runsRedis" . }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "scalewhy.metadata" (list . "redis") | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "scalewhy.name" . }}-redis
  selector:
    matchLabels:
      {{- include "scalewhy.selector" (list . "redis") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "scalewhy.selector" (list . "redis") | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      securityContext:
        {{- include "scalewhy.podSecurity" 999 | nindent 8 }}
      {{- include "scalewhy.placement" . | nindent 6 }}
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          command: [redis-server]
          # The journal that keeps a write from being sent twice is only as durable as this.
          args: [
            --dir, /data, --appendonly, "yes", --appendfsync, always, --save, "",
            --maxmemory-policy, noeviction, --requirepass, $(REDISCLI_AUTH),
          ]
          env:
            # redis-cli reads this name.
            - name: REDISCLI_AUTH
              valueFrom: {secretKeyRef: {name: {{ include "scalewhy.redisSecret" . | quote }}, key: password}}
          ports:
            - {name: redis, containerPort: 6379}
          livenessProbe: {tcpSocket: {port: redis}, failureThreshold: 6}
          readinessProbe: {exec: {command: [redis-cli, -e, ping]}, timeoutSeconds: 3, periodSeconds: 5}
          resources: {{ toJson .Values.redis.resources }}
          securityContext:
            {{- include "scalewhy.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.redis.storage }}}}
        {{- with .Values.redis.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
{{- end }}
