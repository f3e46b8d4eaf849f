{{- if not .Values.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "boltmem.secret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "boltmem.secret" . }}
  labels: {{- include "boltmem.labels" . | nindent 4 }}
data:
  {{- range list "token" "metrics-token" "cluster-secret" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
