# Example alerts for fftd. They expect a scrape job named "fftd". Tune the thresholds to your load.
groups:
  - name: fftd
    rules:
      - alert: FftdDown
        expr: up{job="fftd"} == 0 or fftd_ready == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "fftd on {{ $labels.instance }} takes no jobs"
          description: "systemctl status fftd names the cause."

      - alert: FftdRestarting
        expr: resets(fftd_uptime_seconds[30m]) >= 3
        labels:
          severity: critical
        annotations:
          summary: "fftd on {{ $labels.instance }} keeps restarting"
          description: "Look for a lost or hung device in journalctl -u fftd."

      - alert: FftdDeviceStalled
        expr: fftd_device_wait_seconds > 30
        labels:
          severity: warning
        annotations:
          summary: "Device {{ $labels.device }} on {{ $labels.instance }} is stuck on one chunk"
          description: "The daemon exits and restarts when hang_timeout passes."

      - alert: FftdJobsFailing
        expr: increase(fftd_errors_total{code=~"failed|no_memory"}[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "fftd on {{ $labels.instance }} answers {{ $labels.code }}"
          description: "journalctl -u fftd names the clients and the causes."

      - alert: FftdRefusingClients
        expr: increase(fftd_errors_total{code=~"limit|too_large"}[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "fftd on {{ $labels.instance }} answers {{ $labels.code }}"
          description: "fftctl status shows each user beside the limits."

      - alert: FftdNearLimit
        expr: fftd_resource_usage / fftd_resource_limit > 0.9
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "fftd on {{ $labels.instance }} is near max_{{ $labels.resource }}"
          description: "Raise that setting and reload, or find the client with fftctl status."

      - alert: FftdPlanCacheThrashing
        expr: rate(fftd_plan_cache_evictions_total[5m]) > 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Device {{ $labels.device }} on {{ $labels.instance }} keeps rebuilding plans"
          description: "Raise plan_cache_count or plan_cache_bytes."

      - alert: FftdSlowJobs
        expr: histogram_quantile(0.99, rate(fftd_job_duration_seconds_bucket[5m])) > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Jobs on device {{ $labels.device }} of {{ $labels.instance }} are slow"
          description: "One job in a hundred takes over 5 s. fftctl top shows who is busy."
