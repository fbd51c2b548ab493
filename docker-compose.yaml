# Airflow on PostgreSQL, a Spark cluster and an S3 server. See docs/compose.md.
#   python3 deploy/compose/write_env.py
#   docker compose up --build
name: avf

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${AVF_S3_ACCESS_KEY:?run python3 deploy/compose/write_env.py}
  AWS_SECRET_ACCESS_KEY: ${AVF_S3_SECRET_KEY:?run python3 deploy/compose/write_env.py}

x-job-environment: &job-environment
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  GX_ANALYTICS_ENABLED: "false"

x-airflow-environment: &airflow-environment
  <<: *job-environment
  AVF_STORE: s3://avf/store
  AVF_SPARK_MASTER: spark://spark-master:7077
  AIRFLOW__API__BASE_URL: http://127.0.0.1:${AVF_PORT:-8080}
  AIRFLOW__API__SECRET_KEY: ${AVF_API_SECRET:?run python3 deploy/compose/write_env.py}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AVF_JWT_SECRET:?run python3 deploy/compose/write_env.py}
  AIRFLOW__CORE__FERNET_KEY: ${AVF_FERNET_KEY:?run python3 deploy/compose/write_env.py}
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
  AIRFLOW__CORE__DAGS_FOLDER: /opt/avf/dags
  AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY: "30"
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__EXECUTOR: LocalExecutor
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__PARALLELISM: "4"
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /home/avf/airflow/passwords.json
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${AVF_POSTGRES_PASSWORD}@postgres:5432/airflow

x-check: &check
  interval: 20s
  timeout: 30s
  retries: 5
  start_period: 60s

x-service: &service
  build: .
  init: true
  restart: unless-stopped

x-airflow: &airflow
  <<: *service
  environment: *airflow-environment
  volumes:
    - airflow:/home/avf/airflow
    - ./dags:/opt/avf/dags:ro
    - ./include/datasets:/opt/avf/include/datasets:ro
    - ./expectations:/opt/avf/expectations:ro
    - ./data:/opt/avf/data:ro
  depends_on:
    prepare: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:15.14-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${AVF_POSTGRES_PASSWORD:?run python3 deploy/compose/write_env.py}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host=127.0.0.1, --username=airflow]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for keys, so the others stay on the container's own loopback.
    command: >-
      server -s3 -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
      -volume.max=0 -master.volumeSizeLimitMB=1024 -master.volumePreallocate=false
      -master.telemetry=false
    environment: *s3-keys
    ports: ["127.0.0.1:${AVF_S3_PORT:-8333}:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  spark-master:
    <<: *service
    command: spark-class org.apache.spark.deploy.master.Master --host spark-master --webui-port 8081
    healthcheck:
      <<: *check
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:8081/json/"]

  spark-worker:
    <<: *service
    command: >-
      spark-class org.apache.spark.deploy.worker.Worker --webui-port 8082
      --work-dir /tmp/spark-work spark://spark-master:7077
    environment: *job-environment
    volumes: ["./data:/opt/avf/data:ro"]
    depends_on:
      spark-master: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:8082/json/"]

  prepare:
    <<: *airflow
    restart: "no"
    command: python /opt/avf/prepare.py
    environment:
      <<: *airflow-environment
      AVF_ADMIN_PASSWORD: ${AVF_ADMIN_PASSWORD:?run python3 deploy/compose/write_env.py}
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: airflow api-server --host 0.0.0.0 --port 8080
    ports: ["127.0.0.1:${AVF_PORT:-8080}:8080"]
    healthcheck:
      <<: *check
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:8080/api/v2/monitor/health"]

  scheduler:
    <<: *airflow
    # The API server reads task logs from the shared volume.
    command: airflow scheduler --skip-serve-logs
    depends_on:
      api-server: {condition: service_healthy}
      spark-worker: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *airflow
    command: airflow dag-processor
    healthcheck:
      <<: *check
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  triggerer:
    <<: *airflow
    command: airflow triggerer --skip-serve-logs
    healthcheck:
      <<: *check
      test: [CMD, airflow, jobs, check, --job-type, TriggererJob, --local]

volumes:
  airflow:
  postgres:
  s3:
