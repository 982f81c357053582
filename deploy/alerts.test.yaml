rule_files: [alerts.yaml]

tests:
  - name: Nothing fires for a healthy service with one dead server and single failures.
    interval: 1m
    input_series:
      - {series: 'up{job="pagemeter", instance="a"}', values: 1+0x60}
      - {series: 'up{job="pagemeter", instance="b"}', values: 0+0x60}
      - {series: pagemeter_provider_failures_total, values: 0+0x10 1+0x50}
      - {series: 'pagemeter_model_calls_total{model="m", outcome="failed"}', values: 0+1x60}
      - {series: 'pagemeter_model_calls_total{model="m", outcome="accepted"}', values: 0+9x60}
      - {series: pagemeter_live_workers, values: 0+0x30 1+0x30}
      - {series: pagemeter_open_jobs, values: 0+0x30 5+0x30}
      - {series: pagemeter_oldest_job_age_seconds, values: 0+0x30 0+60x30}
      - {series: pagemeter_stored_bytes, values: 39+0x60}
      - {series: pagemeter_stored_bytes_max, values: 100+0x60}
      - {series: pagemeter_shortfall_credits, values: 0+0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: No server answers.
    interval: 1m
    input_series:
      - {series: 'up{job="pagemeter", instance="a"}', values: 1 0+0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="PagemeterDown"}', value: 1}]

  - name: Each fault fires once, though two servers report it.
    interval: 1m
    input_series:
      - {series: 'up{job="pagemeter", instance="a"}', values: 1+0x30}
      - {series: 'pagemeter_provider_failures_total{instance="a"}', values: 0+1x30}
      - {series: 'pagemeter_provider_failures_total{instance="b"}', values: 0+1x30}
      - {series: 'pagemeter_model_calls_total{model="m", outcome="failed", instance="a"}', values: 0+1x30}
      - {series: 'pagemeter_model_calls_total{model="m", outcome="failed", instance="b"}', values: 0+1x30}
      - {series: 'pagemeter_model_calls_total{model="m", outcome="accepted", instance="a"}', values: 0+3x30}
      - {series: 'pagemeter_model_calls_total{model="other", outcome="accepted", instance="a"}', values: 0+99x30}
      - {series: pagemeter_live_workers, values: 0+0x30}
      - {series: pagemeter_open_jobs, values: 1+0x30}
      - {series: pagemeter_oldest_job_age_seconds, values: 3000+60x30}
      - {series: pagemeter_stored_bytes, values: 41+0x30}
      - {series: pagemeter_stored_bytes_max, values: 100+0x30}
      - {series: 'pagemeter_shortfall_credits{instance="a"}', values: 800+0x30}
      - {series: 'pagemeter_shortfall_credits{instance="b"}', values: 800+0x30}
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PagemeterProviderFailing"}', value: 1}
          - {labels: '{alertname="PagemeterModelFailing", model="m"}', value: 1}
          - {labels: '{alertname="PagemeterNoWorkers"}', value: 1}
          - {labels: '{alertname="PagemeterJobOld"}', value: 1}
          - {labels: '{alertname="PagemeterStorageFilling"}', value: 1}
          - {labels: '{alertname="PagemeterShortfall"}', value: 1}
    alert_rule_test:
      - alertname: PagemeterShortfall
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Accounts owe 800 credits for reversed payments. Settle or waive them.
