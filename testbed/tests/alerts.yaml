# For `promtool test rules`. Each alert is checked just before and just after its wait, beside series that must not fire.
rule_files: [../../charts/leeboard/files/alerts.yaml]
tests:
  - name: a handover is quiet and a lasting vacancy is not
    interval: 1m
    input_series:
      - {series: 'leeboard_leader{namespace="a", pod="1"}', values: 1 0+0x20}
      - {series: 'leeboard_leader{namespace="a", pod="2"}', values: 0 0 1+0x20}
      - {series: 'leeboard_leader{namespace="b", pod="1"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: LeeboardNoLeader, eval_time: 4m}
      - alertname: LeeboardNoLeader
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: b}
            exp_annotations: &leader
              summary: No Leeboard replica leads, so nothing is scaled. Check its pods and their logs.

  - name: every replica vanishes
    interval: 1m
    input_series:
      - {series: 'leeboard_leader{namespace="a"}', values: 1 stale}
    alert_rule_test:
      - {alertname: LeeboardNoLeader, eval_time: 5m}
      - alertname: LeeboardNoLeader
        eval_time: 6m
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: *leader}]

  - name: a watch fails for a moment, and another for good
    interval: 1m
    input_series:
      - {series: 'leeboard_failing_watches{namespace="a"}', values: 6 6 0+0x20}
      - {series: 'leeboard_failing_watches{namespace="b"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: LeeboardWatchFailing, eval_time: 14m}
      - alertname: LeeboardWatchFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: b}
            exp_annotations:
              summary: Leeboard cannot watch a kind or a namespace, so scalers there may be stopped. Its /readyz says which.

  - name: a scaler stops deciding
    interval: 1m
    input_series:
      - {series: 'leeboard_last_decision_timestamp_seconds{kind="PodScaler", namespace="a", name="web"}', values: 0+0x20}
      - {series: 'leeboard_last_decision_timestamp_seconds{kind="PodScaler", namespace="b", name="web"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: LeeboardScalerStalled, eval_time: 15m}
      - alertname: LeeboardScalerStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, kind: PodScaler, namespace: a, name: web}
            exp_annotations: {summary: PodScaler web has made no decision for 10 minutes. Read the leader's log.}

  - name: a new reason and a new leader do not restart the wait
    interval: 1m
    input_series:
      - series: leeboard_condition{kind="PodScaler", namespace="a", name="web", condition="Ready", reason="NoData", pod="1"}
        values: 0+0x7 stale
      - series: leeboard_condition{kind="PodScaler", namespace="a", name="web", condition="Ready", reason="BadReply", pod="2"}
        values: _x8 0+0x20
      - series: leeboard_condition{kind="PodScaler", namespace="b", name="web", condition="Ready", reason="Ready"}
        values: 1+0x20
    alert_rule_test:
      - {alertname: LeeboardScalerNotReady, eval_time: 14m}
      - alertname: LeeboardScalerNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, kind: PodScaler, namespace: a, name: web}
            exp_annotations: {summary: PodScaler web is not ready. Run leeboard explain on it.}

  - name: a maximum matters and a minimum does not
    interval: 1m
    input_series:
      - series: leeboard_condition{kind="PodScaler", namespace="a", name="web", condition="ScalingLimited", reason="TooManyReplicas"}
        values: 1+0x30
      - series: leeboard_condition{kind="PodScaler", namespace="a", name="api", condition="ScalingLimited", reason="TooFewReplicas"}
        values: 1+0x30
    alert_rule_test:
      - {alertname: LeeboardScalerAtMaximum, eval_time: 29m}
      - alertname: LeeboardScalerAtMaximum
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, kind: PodScaler, namespace: a, name: web}
            exp_annotations: {summary: PodScaler web wants more pods than it may have. Raise its maxReplicas.}

  - name: pods cannot be pinned
    interval: 1m
    input_series:
      - series: leeboard_condition{kind="PodScaler", namespace="a", name="web", condition="ZonesActive", reason="CannotPin"}
        values: 0+0x20
      - series: leeboard_condition{kind="PodScaler", namespace="a", name="api", condition="ZonesActive", reason="Pinning"}
        values: 1+0x20
    alert_rule_test:
      - {alertname: LeeboardZonesInactive, eval_time: 14m}
      - alertname: LeeboardZonesInactive
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, kind: PodScaler, namespace: a, name: web}
            exp_annotations: {summary: PodScaler web cannot pin pods to zones. Read its ZonesActive condition.}

  - name: one member stays away and another comes back
    interval: 1m
    input_series:
      - {series: 'leeboard_member_reachable{kind="FleetScaler", namespace="a", name="web", member="eu"}', values: 0+0x9}
      - {series: 'leeboard_member_reachable{kind="FleetScaler", namespace="a", name="web", member="us"}', values: 0 0 1+0x9}
    alert_rule_test:
      - {alertname: LeeboardMemberUnreachable, eval_time: 4m}
      - alertname: LeeboardMemberUnreachable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, kind: FleetScaler, namespace: a, name: web, member: eu}
            exp_annotations: {summary: FleetScaler web cannot use member eu. Read status.clusters.}

  - name: a sold-out pool is quiet while its fallback lasts
    interval: 1m
    input_series:
      - {series: 'leeboard_pool_available{kind="NodeScaler", name="main", pool="spot"}', values: 0+0x40}
      - {series: 'leeboard_pool_available{kind="NodeScaler", name="main", pool="dear"}', values: 1+0x19 0+0x20}
    alert_rule_test:
      - {alertname: LeeboardNoPoolAvailable, eval_time: 34m}
      - alertname: LeeboardNoPoolAvailable
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, kind: NodeScaler, name: main}
            exp_annotations: {summary: No pool of NodeScaler main can get a new node. Read its PoolsAvailable condition.}
