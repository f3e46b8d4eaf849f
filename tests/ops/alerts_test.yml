# For `promtool test rules`. In each case, node a has the trouble and node b is just short of it.
rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="boltmem", instance="a:7470"}', values: 1 0 0 0}
      - {series: 'up{job="boltmem", instance="b:7470"}', values: 1 1 1 0}
      - {series: 'up{job="other", instance="c:80"}', values: 0 0 0 0}
    alert_rule_test:
      - eval_time: 3m
        alertname: BoltmemDown
        exp_alerts:
          - exp_labels: {severity: critical, job: boltmem, instance: "a:7470"}
            exp_annotations: {summary: "The broker at a:7470 is down, or refuses the metrics token."}

  - interval: 1m
    input_series:
      - {series: 'boltmem_link_up{node="a", peer="b", transport="rdma", device="rdma_en2"}', values: 1 0 0 0}
      - {series: 'boltmem_link_up{node="b", peer="a", transport="tcp", device="none"}', values: 1 0 1 0}
    alert_rule_test:
      - eval_time: 3m
        alertname: BoltmemLinkDown
        exp_alerts:
          - exp_labels: {severity: warning, node: a, peer: b, transport: rdma, device: rdma_en2}
            exp_annotations: {summary: "The rdma link from a to b is down. `boltmem peers` says why."}

  - interval: 1m
    input_series:
      - {series: 'boltmem_transfer_fallbacks_total{node="a", reason="link_down"}', values: 0 0 1x20}
      - {series: 'boltmem_transfer_fallbacks_total{node="b", reason="no_link"}', values: 0+9x20}
    alert_rule_test:
      - eval_time: 3m
        alertname: BoltmemFallingBackToTcp
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: Transfers on a use TCP because an RDMA link is down or failed.}
      - {eval_time: 15m, alertname: BoltmemFallingBackToTcp}

  - interval: 1m
    input_series:
      - {series: 'boltmem_transfers_total{node="a", outcome="failed"}', values: 0 0 1 1}
      - {series: 'boltmem_transfers_total{node="b", outcome="cancelled"}', values: 0 0 1 1}
    alert_rule_test:
      - eval_time: 3m
        alertname: BoltmemTransfersFailing
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: Transfers on a fail. GET /transfers has their errors.}

  # Node c is slower still, but its transfers are small.
  - interval: 1m
    input_series:
      - {series: 'boltmem_transfer_bytes_total{node="a", transport="tcp", outcome="succeeded"}', values: 0+400000000x20}
      - {series: 'boltmem_transfer_bytes_total{node="b", transport="tcp", outcome="succeeded"}', values: 0+600000000x20}
      - {series: 'boltmem_transfer_bytes_total{node="c", transport="tcp", outcome="succeeded"}', values: 0+4096x20}
      - {series: 'boltmem_transfer_duration_seconds_sum{node="a", transport="tcp", outcome="succeeded"}', values: 0+10x20}
      - {series: 'boltmem_transfer_duration_seconds_sum{node="b", transport="tcp", outcome="succeeded"}', values: 0+10x20}
      - {series: 'boltmem_transfer_duration_seconds_sum{node="c", transport="tcp", outcome="succeeded"}', values: 0+10x20}
      - {series: 'boltmem_transfers_total{node="a", transport="tcp", outcome="succeeded"}', values: 0+1x20}
      - {series: 'boltmem_transfers_total{node="b", transport="tcp", outcome="succeeded"}', values: 0+1x20}
      - {series: 'boltmem_transfers_total{node="c", transport="tcp", outcome="succeeded"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: BoltmemLargeTransfersSlow
        exp_alerts:
          - exp_labels: {severity: warning, node: a, transport: tcp}
            exp_annotations: {summary: Large tcp transfers on a get under 50 MB/s each.}

  # Node c takes as long, but its transfers are large.
  - interval: 1m
    input_series:
      - {series: 'boltmem_transfer_duration_seconds_bucket{node="a", transport="rdma", outcome="succeeded", le="0.25"}', values: 0+4x20}
      - {series: 'boltmem_transfer_duration_seconds_bucket{node="a", transport="rdma", outcome="succeeded", le="1.0"}', values: 0+10x20}
      - {series: 'boltmem_transfer_duration_seconds_bucket{node="a", transport="rdma", outcome="succeeded", le="+Inf"}', values: 0+10x20}
      - {series: 'boltmem_transfer_duration_seconds_bucket{node="b", transport="rdma", outcome="succeeded", le="0.25"}', values: 0+6x20}
      - {series: 'boltmem_transfer_duration_seconds_bucket{node="b", transport="rdma", outcome="succeeded", le="1.0"}', values: 0+10x20}
      - {series: 'boltmem_transfer_duration_seconds_bucket{node="b", transport="rdma", outcome="succeeded", le="+Inf"}', values: 0+10x20}
      - {series: 'boltmem_transfer_duration_seconds_bucket{node="c", transport="rdma", outcome="succeeded", le="0.25"}', values: 0+4x20}
      - {series: 'boltmem_transfer_duration_seconds_bucket{node="c", transport="rdma", outcome="succeeded", le="1.0"}', values: 0+10x20}
      - {series: 'boltmem_transfer_duration_seconds_bucket{node="c", transport="rdma", outcome="succeeded", le="+Inf"}', values: 0+10x20}
      - {series: 'boltmem_transfer_bytes_total{node="a", transport="rdma", outcome="succeeded"}', values: 0+40960x20}
      - {series: 'boltmem_transfer_bytes_total{node="b", transport="rdma", outcome="succeeded"}', values: 0+40960x20}
      - {series: 'boltmem_transfer_bytes_total{node="c", transport="rdma", outcome="succeeded"}', values: 0+9000000000x20}
      - {series: 'boltmem_transfers_total{node="a", transport="rdma", outcome="succeeded"}', values: 0+10x20}
      - {series: 'boltmem_transfers_total{node="b", transport="rdma", outcome="succeeded"}', values: 0+10x20}
      - {series: 'boltmem_transfers_total{node="c", transport="rdma", outcome="succeeded"}', values: 0+10x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: BoltmemSmallTransfersSlow
        exp_alerts:
          - exp_labels: {severity: warning, node: a, transport: rdma}
            exp_annotations: {summary: Most small rdma transfers on a take over 250 ms.}

  - interval: 1m
    input_series:
      - {series: 'boltmem_memory_capacity_bytes{node="a"}', values: 100x40}
      - {series: 'boltmem_memory_bytes{node="a", state="live"}', values: 80x40}
      - {series: 'boltmem_memory_bytes{node="a", state="draining"}', values: 15x40}
      - {series: 'boltmem_memory_capacity_bytes{node="b"}', values: 100x40}
      - {series: 'boltmem_memory_bytes{node="b", state="live"}', values: 80x40}
      - {series: 'boltmem_memory_bytes{node="b", state="draining"}', values: 9x40}
      - {series: 'boltmem_memory_bytes{node="b", state="free"}', values: 11x40}
    alert_rule_test:
      - eval_time: 11m
        alertname: BoltmemMemoryNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: a uses 95% of boltmem.capacity.}
      - {eval_time: 29m, alertname: BoltmemDeletedMemoryHeld}
      - eval_time: 31m
        alertname: BoltmemDeletedMemoryHeld
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: Deleted regions keep 15% of the capacity of a. GET /holds says who holds them.}

  - interval: 1m
    input_series:
      - {series: 'boltmem_memory_largest_free_bytes{node="a"}', values: 1000000x20}
      - {series: 'boltmem_memory_bytes{node="a", state="free"}', values: 2000000000x20}
      - {series: 'boltmem_memory_largest_free_bytes{node="b"}', values: 1000000x20}
      - {series: 'boltmem_memory_bytes{node="b", state="free"}', values: 1000000000x20}
    alert_rule_test:
      - eval_time: 11m
        alertname: BoltmemMemoryFragmented
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: "a has over 1 GiB free, but no room for a region of 64 MiB."}

  - interval: 1m
    input_series:
      - {series: 'boltmem_registrations_total{node="a", kind="verbs", outcome="failed"}', values: 0 0 1 1}
      - {series: 'boltmem_registrations_total{node="b", kind="metal", outcome="unavailable"}', values: 0 0 1 1}
    alert_rule_test:
      - eval_time: 3m
        alertname: BoltmemRegistrationsFailing
        exp_alerts:
          - exp_labels: {severity: warning, node: a, kind: verbs}
            exp_annotations: {summary: "a cannot register slabs with verbs. A region's `unavailable` says why."}

  - interval: 1m
    input_series:
      - {series: 'boltmem_verbs_mrs{node="a", device="rdma_en2"}', values: 95x10}
      - {series: 'boltmem_verbs_mrs_limit{node="a", device="rdma_en2"}', values: 100x10}
      - {series: 'boltmem_verbs_mrs{node="b", device="rdma_en2"}', values: 90x10}
      - {series: 'boltmem_verbs_mrs_limit{node="b", device="rdma_en2"}', values: 100x10}
      - {series: 'boltmem_verbs_mrs{node="c", device="none"}', values: 0x10}
      - {series: 'boltmem_verbs_mrs_limit{node="c", device="none"}', values: 0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: BoltmemMrsNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, node: a, device: rdma_en2}
            exp_annotations: {summary: rdma_en2 on a uses 95% of its MRs. Slabs past the limit are copied through staging.}

  - interval: 1m
    input_series:
      - {series: 'boltmem_link_restarts_total{node="a", device="rdma_en2"}', values: 0x15 1 2 3 3}
      - {series: 'boltmem_link_restarts_total{node="b", device="rdma_en2"}', values: 0x15 1 2 2 2}
    alert_rule_test:
      - eval_time: 19m
        alertname: BoltmemLinkRestarting
        exp_alerts:
          - exp_labels: {severity: warning, node: a, device: rdma_en2}
            exp_annotations: {summary: The link process of rdma_en2 on a keeps restarting. GET /devices says why.}

  - interval: 1m
    input_series:
      - {series: 'boltmem_cache_disk_writes_total{node="a", outcome="failed"}', values: 0 0 1 1}
      - {series: 'boltmem_cache_disk_writes_total{node="b", outcome="over_budget"}', values: 0 0 1 1}
      - {series: 'boltmem_cache_misses_total{node="a", reason="absent"}', values: 0 0 1 1}
      - {series: 'boltmem_cache_misses_total{node="b", reason="damaged"}', values: 0 0 1 1}
    alert_rule_test:
      - eval_time: 3m
        alertname: BoltmemCacheDiskWritesFailing
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: "The prefix cache of a cannot write to its disk. The broker's log says why."}
      - eval_time: 3m
        alertname: BoltmemCacheFilesDamaged
        exp_alerts:
          - exp_labels: {severity: warning, node: b}
            exp_annotations: {summary: "The prefix cache of b found damaged files, and did not use them. Check its disk."}
