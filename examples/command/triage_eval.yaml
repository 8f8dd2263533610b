# yaml-language-server: $schema=../../docs/evalstand.schema.json
name: triage
cases:
  - id: double-charge
    input: You charged me $40 twice!
    expected: {team: billing, urgent: true}
  - id: invoice
    input: Where is my invoice?
    expected: {team: billing, urgent: false}
  - id: outage
    input: There is an outage; `ping` fails.
    expected: {team: technical, urgent: true}
task:
  command: [node, triage.js]
  output: $
scorers:
  - json_fields: {require_all: true}
