{{- $labels := merge (include "boltmem.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "boltmem.name" . }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "boltmem.selector" . | nindent 6 }}
  endpoints:
    - port: rest
      path: /actuator/prometheus
      interval: 15s
      authorization:
        credentials: {name: {{ include "boltmem.secret" . | quote }}, key: metrics-token}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "boltmem.name" . }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "boltmem.name" . }}-dashboard
  labels: {{- include "boltmem.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  boltmem.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
