groups:
  - name: boltmem
    rules:
      - alert: BoltmemDown
        expr: up{job=~".*boltmem.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The broker at {{ $labels.instance }} is down, or refuses the metrics token."

      - alert: BoltmemLinkDown
        expr: max by (node, peer, transport, device) (boltmem_link_up) == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.transport }} link from {{ $labels.node }} to {{ $labels.peer }} is down. `boltmem peers` says why."

      # no_link is left out: TCP is the usual way between nodes with no cable.
      - alert: BoltmemFallingBackToTcp
        expr: sum by (node) (increase(boltmem_transfer_fallbacks_total{reason!="no_link"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Transfers on {{ $labels.node }} use TCP because an RDMA link is down or failed."

      - alert: BoltmemTransfersFailing
        expr: sum by (node) (increase(boltmem_transfers_total{outcome="failed"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Transfers on {{ $labels.node }} fail. GET /transfers has their errors."

      - alert: BoltmemLargeTransfersSlow
        expr: |
          sum by (node, transport) (rate(boltmem_transfer_bytes_total{outcome="succeeded"}[10m]))
            / sum by (node, transport) (rate(boltmem_transfer_duration_seconds_sum{outcome="succeeded"}[10m])) < 50e6
          and
          sum by (node, transport) (rate(boltmem_transfer_bytes_total{outcome="succeeded"}[10m]))
            / sum by (node, transport) (rate(boltmem_transfers_total{outcome="succeeded"}[10m])) > 16 * 2^20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Large {{ $labels.transport }} transfers on {{ $labels.node }} get under 50 MB/s each."

      - alert: BoltmemSmallTransfersSlow
        expr: |
          histogram_quantile(0.5, sum by (node, transport, le) (
            rate(boltmem_transfer_duration_seconds_bucket{outcome="succeeded"}[10m]))) > 0.25
          and
          sum by (node, transport) (rate(boltmem_transfer_bytes_total{outcome="succeeded"}[10m]))
            / sum by (node, transport) (rate(boltmem_transfers_total{outcome="succeeded"}[10m])) < 2^20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most small {{ $labels.transport }} transfers on {{ $labels.node }} take over 250 ms."

      - alert: BoltmemMemoryNearlyFull
        expr: |
          sum by (node) (boltmem_memory_bytes{state=~"live|draining"}) / sum by (node) (boltmem_memory_capacity_bytes) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} uses {{ $value | humanizePercentage }} of boltmem.capacity."

      - alert: BoltmemDeletedMemoryHeld
        expr: |
          sum by (node) (boltmem_memory_bytes{state="draining"}) / sum by (node) (boltmem_memory_capacity_bytes) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Deleted regions keep {{ $value | humanizePercentage }} of the capacity of {{ $labels.node }}. GET /holds says who holds them."

      - alert: BoltmemMemoryFragmented
        expr: |
          max by (node) (boltmem_memory_largest_free_bytes) < 64 * 2^20
          and sum by (node) (boltmem_memory_bytes{state=~"free|cache|unmapped"}) > 2^30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has over 1 GiB free, but no room for a region of 64 MiB."

      - alert: BoltmemRegistrationsFailing
        expr: sum by (node, kind) (increase(boltmem_registrations_total{outcome="failed"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} cannot register slabs with {{ $labels.kind }}. A region's `unavailable` says why."

      - alert: BoltmemMrsNearLimit
        expr: max by (node, device) (boltmem_verbs_mrs / (boltmem_verbs_mrs_limit > 0)) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.node }} uses {{ $value | humanizePercentage }} of its MRs. Slabs past the limit are copied through staging."

      # A pulled cable may cost a restart or two.
      - alert: BoltmemLinkRestarting
        expr: sum by (node, device) (increase(boltmem_link_restarts_total[15m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "The link process of {{ $labels.device }} on {{ $labels.node }} keeps restarting. GET /devices says why."

      # over_budget is left out: it is the setting at work.
      - alert: BoltmemCacheDiskWritesFailing
        expr: sum by (node) (increase(boltmem_cache_disk_writes_total{outcome="failed"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The prefix cache of {{ $labels.node }} cannot write to its disk. The broker's log says why."

      - alert: BoltmemCacheFilesDamaged
        expr: sum by (node) (increase(boltmem_cache_misses_total{reason="damaged"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The prefix cache of {{ $labels.node }} found damaged files, and did not use them. Check its disk."
