# Rules drop the instance and the reason, so that neither a handover nor a new reason restarts the wait.
groups:
  - name: leeboard
    rules:
      - alert: LeeboardNoLeader
        expr: max by (namespace) (leeboard_leader) == 0 or absent(leeboard_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Leeboard replica leads, so nothing is scaled. Check its pods and their logs.
      - alert: LeeboardWatchFailing
        expr: max by (namespace) (leeboard_failing_watches) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Leeboard cannot watch a kind or a namespace, so scalers there may be stopped. Its /readyz says which.
      - alert: LeeboardScalerStalled
        expr: time() - max by (kind, namespace, name) (leeboard_last_decision_timestamp_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} has made no decision for 10 minutes. Read the leader's log."
      - alert: LeeboardScalerNotReady
        expr: max by (kind, namespace, name) (leeboard_condition{condition="Ready"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} is not ready. Run leeboard explain on it."
      - alert: LeeboardScalerAtMaximum
        expr: >-
          max by (kind, namespace, name)
          (leeboard_condition{condition="ScalingLimited", reason=~"TooManyReplicas|ZoneLimit|MemberLimit|FleetLimit"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} wants more pods than it may have. Raise its maxReplicas."
      - alert: LeeboardZonesInactive
        expr: >-
          max by (kind, namespace, name)
          (leeboard_condition{condition="ZonesActive", reason=~"WebhookUnavailable|CannotPin|NoEligibleZone|ZoneFull"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} cannot pin pods to zones. Read its ZonesActive condition."
      - alert: LeeboardMemberUnreachable
        expr: max by (kind, namespace, name, member) (leeboard_member_reachable) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} cannot use member {{ $labels.member }}. Read status.clusters."
      - alert: LeeboardNoPoolAvailable
        expr: max by (kind, name) (leeboard_pool_available) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No pool of {{ $labels.kind }} {{ $labels.name }} can get a new node. Read its PoolsAvailable condition."
