# The deployments of `covpool serve sp500 hsi`, for a team's own Prefect server and workers:
#
#   prefect work-pool create covpool --type process
#   prefect deploy --prefect-file prefect.yaml --all
#   prefect worker start --pool covpool
#
# The workers need covpool installed and the store mounted. For alerts, set COVPOOL_WEBHOOK in their
# environment. For a strategy of your own, give the absolute path of its file as `strategy`.
name: covpool

# The code is an installed package, so a run needs nothing from the folder that it was deployed from.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

definitions:
  store: &store /srv/covpool-store # Your store. It must be absolute: a worker runs in a temporary folder.
  pool: &pool
    name: covpool
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  sp500: &sp500
    strategy: sp500
    store: *store
  hsi: &hsi
    strategy: hsi
    store: *store

deployments:
  - name: sp500
    entrypoint: covpool.flows.ingest.ingest
    parameters: *sp500
    work_pool: *pool
    schedules:
      - { cron: "45 16 * * 1-5", timezone: America/New_York }
  - name: sp500
    entrypoint: covpool.deployments.scheduled.scheduled_rebalance
    parameters: *sp500
    work_pool: *pool
    schedules:
      - { cron: "15 17 * * 1-5", timezone: America/New_York }
  - name: sp500
    entrypoint: covpool.flows.rebalance.rebalance
    parameters: *sp500
    work_pool: *pool
  - name: sp500
    entrypoint: covpool.flows.backfill.backfill
    parameters: *sp500
    work_pool: *pool

  - name: hsi
    entrypoint: covpool.flows.ingest.ingest
    parameters: *hsi
    work_pool: *pool
    schedules:
      - { cron: "55 16 * * 1-5", timezone: Asia/Hong_Kong }
  - name: hsi
    entrypoint: covpool.deployments.scheduled.scheduled_rebalance
    parameters: *hsi
    work_pool: *pool
    schedules:
      - { cron: "25 17 * * 1-5", timezone: Asia/Hong_Kong }
  - name: hsi
    entrypoint: covpool.flows.rebalance.rebalance
    parameters: *hsi
    work_pool: *pool
  - name: hsi
    entrypoint: covpool.flows.backfill.backfill
    parameters: *hsi
    work_pool: *pool
