rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'rhel_upgrade_kubelet_skew_minors{node="old",os="rhel"}', values: 1x1500}
      - {series: 'rhel_upgrade_kubelet_skew_minors{node="upgraded",os="rhel"}', values: 1x600 0x900}
      - {series: 'rhel_upgrade_kubelet_skew_minors{node="coreos",os="coreos"}', values: 1x1500}
      - {series: 'rhel_upgrade_run_age_seconds{node="dead"}', values: 0+60x60}
      - {series: 'rhel_upgrade_run_alive{node="dead"}', values: 1x10 0x50}
      - {series: 'rhel_upgrade_run_age_seconds{node="slow"}', values: 0+60x60}
      - {series: 'rhel_upgrade_run_alive{node="slow"}', values: 1x60}
      - {series: 'rhel_upgrade_run_alive{node="only-staging"}', values: 0x60}
      - {series: 'rhel_upgrade_armed_install_overdue{node="stuck"}', values: 1x60}
      - {series: 'rhel_upgrade_armed_install_overdue{node="waiting"}', values: 0x60}
      - {series: rhel_upgrade_status_timestamp_seconds, values: 0x120}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: []}
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="RHELUpgradeRunAbandoned",node="dead"}', value: 1}
          - {labels: '{alertname="RHELUpgradeArmedInstallFailed",node="stuck"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 100m
        exp_samples: [{labels: '{alertname="RHELUpgradeMetricsStale"}', value: 1}]
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 24h30m
        exp_samples: [{labels: '{alertname="RHELWorkerKubeletBehind",node="old"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'rhel_upgrade_errata{node="open",severity="Critical",status="open"}', values: 2x10}
      - {series: 'rhel_upgrade_errata{node="not-rebooted",severity="Critical",status="needs-reboot"}', values: 1x10}
      - {series: 'rhel_upgrade_errata{node="patched",severity="Critical",status="open"}', values: 0x10}
      - {series: 'rhel_upgrade_errata{node="patched",severity="Low",status="open"}', values: 3x10}
      - {series: 'rhel_upgrade_errata_unknown{node="dark"}', values: 1x1500}
      - {series: 'rhel_upgrade_errata_unknown{node="rebooting"}', values: 1x60 0x1440}
      - {series: rhel_upgrade_errata_timestamp_seconds, values: 0x3000}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="RHELWorkerCriticalErratum",node="open"}', value: 1}
          - {labels: '{alertname="RHELWorkerCriticalErratum",node="not-rebooted"}', value: 1}
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 24h30m
        exp_samples: [{labels: '{alertname="RHELWorkerErrataUnknown",node="dark"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 49h
        exp_samples: [{labels: '{alertname="RHELUpgradeErrataStale"}', value: 1}]
