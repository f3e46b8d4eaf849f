{{- $name := include "boltmem.name" . }}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- $capacity := include "boltmem.mebibytes" .Values.capacity }}
{{- $memory := printf "%dMi" (add $capacity (include "boltmem.mebibytes" .Values.overhead)) }}
{{- $user := ternary 7470 0 (empty .Values.rdma.resource) }}
{{- $group := int .Values.socket.group }}
{{- $settings := dict
  "SERVER_PORT" (int .Values.ports.rest)
  "BOLTMEM_PEER_PORT" (int .Values.ports.peer)
  "BOLTMEM_PEERS" (printf "%s-peers.%s.svc:%d" $name .Release.Namespace (int .Values.ports.peer))
  "BOLTMEM_CAPACITY" (printf "%sMiB" $capacity)
  "BOLTMEM_SOCKET_GROUP" $group
  "BOLTMEM_RDMA_ENABLED" (not (empty .Values.rdma.resource)) }}
{{- with toString .Values.cache.memory }}
{{- $_ := set $settings "BOLTMEM_CACHE_MEMORY" (ternary "0" (printf "%sB" .) (eq . "0")) }}
{{- end }}
{{- with .Values.cache.disk }}
{{- $_ := set $settings "BOLTMEM_CACHE_DISK" (printf "%sB" .) }}
{{- $_ := set $settings "BOLTMEM_DATA_DIR" "/var/lib/boltmem" }}
{{- else }}
{{- if hasKey .Values.env "BOLTMEM_CACHE_DISK" }}
{{- fail "env.BOLTMEM_CACHE_DISK would have no folder to write to. Set cache.disk instead." }}
{{- end }}
{{- end }}
{{- $secrets := dict "BOLTMEM_TOKEN" "token" "BOLTMEM_METRICS_TOKEN" "metrics-token" "BOLTMEM_CLUSTER_SECRET" "cluster-secret" }}
{{- range $key, $value := .Values.env }}
{{- if or (hasKey $settings $key) (hasKey $secrets $key) (eq $key "BOLTMEM_NODE") }}
{{- fail (printf "env.%s is set by the chart, from its other values. See values.yaml." $key) }}
{{- end }}
{{- $_ := set $settings $key (ternary (int64 $value) $value (kindIs "float64" $value)) }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  labels: {{- include "boltmem.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "boltmem.selector" . | nindent 6 }}
  updateStrategy:
    type: {{ .Values.updateStrategy }}
  template:
    metadata:
      labels: {{- include "boltmem.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      # A Service named boltmem would add variables that Spring takes for settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 15
      hostNetwork: {{ .Values.hostNetwork }}
      dnsPolicy: {{ ternary "ClusterFirstWithHostNet" "ClusterFirst" .Values.hostNetwork }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The kubelet makes the folders as root, and fsGroup does not apply to a hostPath.
        - name: socket-folder
          image: {{ $image | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command:
            - sh
            - -ec
            - cd /run/boltmem; for file in . boltmem.sock boltmem.sock.lock; do test ! -e $file || chown -h {{ $user }}:{{ $group }} $file; done
              {{- if .Values.cache.disk }}; chown {{ $user }}:{{ $group }} /var/lib/boltmem{{ end }}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 32Mi}
          volumeMounts:
            - {name: socket, mountPath: /run/boltmem}
            {{- if .Values.cache.disk }}
            - {name: data, mountPath: /var/lib/boltmem}
            {{- end }}
      containers:
        - name: boltmem
          image: {{ $image | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - name: BOLTMEM_NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            {{- range $variable, $key := $secrets }}
            - name: {{ $variable }}
              valueFrom:
                secretKeyRef: {name: {{ include "boltmem.secret" $ | quote }}, key: {{ $key }}}
            {{- end }}
            {{- range $variable, $value := $settings }}
            - {name: {{ $variable | quote }}, value: {{ $value | quote }}}
            {{- end }}
          ports:
            - {name: rest, containerPort: {{ int .Values.ports.rest }}}
            - {name: peer, containerPort: {{ int .Values.ports.peer }}}
          startupProbe:
            httpGet: {path: /actuator/health/liveness, port: rest}
            periodSeconds: 2
            failureThreshold: 90
          # Patient, since a restart loses the node's regions.
          livenessProbe:
            httpGet: {path: /actuator/health/liveness, port: rest}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /actuator/health/readiness, port: rest}
            timeoutSeconds: 5
          securityContext:
            runAsUser: {{ $user }}
            runAsGroup: {{ $group }}
            runAsNonRoot: {{ ne $user 0 }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              {{- if .Values.rdma.resource }}
              add: [IPC_LOCK]
              {{- end }}
          resources:
            requests:
              cpu: {{ .Values.cpuRequest | quote }}
              memory: {{ $memory }}
            # Slabs are charged to the broker, whoever writes to them.
            limits:
              memory: {{ $memory }}
              {{- with .Values.rdma.resource }}
              {{ . | quote }}: {{ int $.Values.rdma.count }}
              {{- end }}
          volumeMounts:
            - {name: socket, mountPath: /run/boltmem}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.cache.disk }}
            - {name: data, mountPath: /var/lib/boltmem}
            {{- end }}
      volumes:
        - name: socket
          hostPath: {path: {{ .Values.socket.hostPath | quote }}, type: DirectoryOrCreate}
        - name: tmp
          emptyDir: {}
        {{- if .Values.cache.disk }}
        - name: data
          hostPath: {path: {{ .Values.cache.hostPath | quote }}, type: DirectoryOrCreate}
        {{- end }}
