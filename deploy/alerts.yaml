# Prometheus alerting rules. Test them with: promtool test rules deploy/alerts.test.yaml
#
# Every server gives the totals of all processes, so the rules take the maximum over servers.
groups:
  - name: pagemeter
    rules:
      - alert: PagemeterDown
        expr: absent(up{job="pagemeter"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server gives its metrics. Check the servers, Postgres and the scraper's admin key.

      # The window is shorter than `for`, so that one failure never fires.
      - alert: PagemeterProviderFailing
        expr: max(increase(pagemeter_provider_failures_total[10m])) > 0
        for: 12m
        labels: {severity: critical}
        annotations:
          summary: Reads keep failing. Requests are refunded, and jobs retry or wait.

      - alert: PagemeterModelFailing
        expr: >
          sum by (model) (max without (instance) (increase(pagemeter_model_calls_total{outcome="failed"}[10m])))
          / sum by (model) (max without (instance) (increase(pagemeter_model_calls_total[10m]))) > 0.2
        for: 12m
        labels: {severity: warning}
        annotations:
          summary: More than a fifth of the calls to {{ $labels.model }} fail.

      - alert: PagemeterNoWorkers
        expr: max(pagemeter_live_workers) == 0 and max(pagemeter_open_jobs) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Jobs are open, and no process takes them.

      - alert: PagemeterJobOld
        expr: max(pagemeter_oldest_job_age_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: A job has been open for over an hour. It is refunded if it expires.

      # One account may use half of the space that the others leave, so refusals can start at half.
      - alert: PagemeterStorageFilling
        expr: max(pagemeter_stored_bytes / pagemeter_stored_bytes_max) > 0.4
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 40% of the storage limit is used. From 50%, the largest account can be refused.

      - alert: PagemeterShortfall
        expr: max(pagemeter_shortfall_credits) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Accounts owe {{ $value }} credits for reversed payments. Settle or waive them.
