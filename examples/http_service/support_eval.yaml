# yaml-language-server: $schema=../../docs/evalstand.schema.json
# Start the service with `node server.js`, then run `evalstand run`.
name: support-service
cases: golden.csv
task:
  http:
    url: ${SUPPORT_URL:-http://127.0.0.1:8000}/ask
    headers:
      Authorization: Bearer ${SUPPORT_TOKEN:-demo-token}
    body:
      question: "{{ input }}"
    output: $.answer
scorers: [no_refusal, contains, max_latency: 5]
