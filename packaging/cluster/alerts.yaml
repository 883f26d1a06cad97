# Prometheus rules for the output of rhel-upgrade status and rhel-upgrade errata, with -o prometheus.
groups:
  - name: rhel-upgrade
    rules:
      - alert: RHELWorkerKubeletBehind
        expr: rhel_upgrade_kubelet_skew_minors{os="rhel"} > 0
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: The kubelet of {{ $labels.node }} has been behind the API server for a day.
          description: Run rhel-upgrade status, and upgrade the node or arm it.
      - alert: RHELUpgradeRunAbandoned
        expr: rhel_upgrade_run_age_seconds and on (node) rhel_upgrade_run_alive == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An upgrade of {{ $labels.node }} is unfinished, and no run is at work on it.
          description: rhel-upgrade plan --node {{ $labels.node }} says what is left. Finish it, roll it back, or abort it.
      - alert: RHELUpgradeArmedInstallFailed
        expr: rhel_upgrade_armed_install_overdue == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} was armed and has its new config, but not its new packages."
          description: rhel-upgrade plan --node {{ $labels.node }} says why.
      - alert: RHELUpgradeMetricsStale
        expr: time() - rhel_upgrade_status_timestamp_seconds > 3600
        labels: {severity: info}
        annotations:
          summary: The figures of rhel-upgrade status are more than an hour old.
          description: See why the job that writes them fails.
      - alert: RHELWorkerCriticalErratum
        expr: sum by (node) (rhel_upgrade_errata{severity="Critical"}) > 0
        labels: {severity: warning}
        annotations:
          summary: A Critical erratum is not fixed on {{ $labels.node }}.
          description: rhel-upgrade errata --node {{ $labels.node }} --severity critical says which, and why.
      - alert: RHELWorkerErrataUnknown
        expr: rhel_upgrade_errata_unknown == 1
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: For a day it has been unknown which errata {{ $labels.node }} lacks.
          description: rhel-upgrade errata --node {{ $labels.node }} says why.
      - alert: RHELUpgradeErrataStale
        expr: time() - rhel_upgrade_errata_timestamp_seconds > 2 * 86400
        labels: {severity: info}
        annotations:
          summary: The figures of rhel-upgrade errata are more than two days old.
          description: See why the job that writes them fails.
