# Prometheus alert rules. With the Prometheus operator, this is the `spec` of a PrometheusRule.
groups:
  - name: gang-extender
    rules:
      - alert: GangSplit
        expr: max by (job) (gang_extender_gangs{state="split"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Gangs below their minimum with members bound: {{ $value }}"
          description: >-
            Their members hold room and can do no work. `gang-extender gangs` names them, and
            `gang-extender explain` says what each lacks.
      - alert: GangSetAside
        expr: sum by (job) (increase(gang_extender_gangs_set_aside_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A gang made the extender raise an error, and is not being scheduled
          description: >-
            Other gangs go on. `gang-extender gangs` names it, and the log has the traceback.
      - alert: GangsFitButNoneStarts
        # A gang that is planned or backing off has had room. A release whose binding failed is no start.
        # A binding is retried for a minute, while its gang counts as running: the 2m bridge that.
        # increase() stretches the shorter range more, and 1.05 makes up for it.
        expr: >-
          sum by (job) (max_over_time(gang_extender_gangs{state=~"planned|backing-off"}[2m])) > 0
          unless
          sum by (job) (increase(gang_extender_releases_total[10m] offset 2m))
          > 1.05 * sum by (job) (increase(gang_extender_bind_failures_total[12m]))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Gangs have had room for 10 minutes, and none has started
          description: >-
            kube-scheduler is not bringing their members, or the API server refuses the bindings.
            `kubectl gang explain` says how each one's last plan ended.
      - alert: GangExtenderCacheStale
        expr: gang_extender_cache_age_seconds > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The cache of {{ $labels.instance }} is {{ $value | humanizeDuration }} behind"
          description: >-
            Past --stale-after it admits no new gang. Its /readyz names the watch and the error.
      - alert: GangExtenderNotActive
        expr: absent(gang_extender_mode{mode="active"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No extender is scheduling
          description: >-
            Each is down, on standby or behind. See who holds the scheduler's Lease, and read the
            log of the extender in that pod.
