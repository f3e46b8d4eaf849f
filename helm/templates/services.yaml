apiVersion: v1
kind: Service
metadata:
  name: {{ include "boltmem.name" . }}
  labels: {{- include "boltmem.labels" . | nindent 4 }}
spec:
  # A worker must reach the broker whose socket it has.
  internalTrafficPolicy: Local
  selector: {{- include "boltmem.selector" . | nindent 4 }}
  ports:
    - {name: rest, port: {{ int .Values.ports.rest }}, targetPort: rest}
---
# Its name resolves to every broker.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "boltmem.name" . }}-peers
  labels: {{- include "boltmem.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "boltmem.selector" . | nindent 4 }}
  ports:
    - {name: peer, port: {{ int .Values.ports.peer }}, targetPort: peer}
