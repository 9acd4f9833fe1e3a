name: staff
profile: staff

flags:
  send_anonymous_usage_stats: false

models:
  staff:
    +materialized: table
